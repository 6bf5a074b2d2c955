package io.unskew.bench;

import picocli.CommandLine.Option;

/** The size of the simulated cluster. */
final class SlotsOption {
  @Option(
      names = "--slots",
      paramLabel = "N",
      converter = Converters.Positive.class,
      description = "The slots to plan for and to project onto. A real cluster uses its own.")
  int count = SparkOptions.DEFAULT_SLOTS;
}
