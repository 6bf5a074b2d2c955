package io.unskew.bench;

import io.unskew.bench.measure.Arm;
import io.unskew.bench.measure.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of the commands that compare arms over a suite. */
final class MeasureOptions {
  @Option(
      names = {"-c", "--cases"},
      split = "\\s*,\\s*",
      splitSynopsisLabel = ",",
      paramLabel = "GLOB",
      defaultValue = "*",
      description = "The cases to run, such as 'join-*,agg-mode'.")
  List<String> globs = List.of();

  @Option(
      names = {"-a", "--arms"},
      split = "\\s*,\\s*",
      splitSynopsisLabel = ",",
      paramLabel = "ARM",
      defaultValue = "stock,tuned,hand,unskew",
      description = "Any of ${COMPLETION-CANDIDATES}.")
  List<Arm> arms = List.of();

  @Option(
      names = {"-n", "--repeats"},
      paramLabel = "N",
      converter = Converters.Positive.class,
      description = "Timed runs of each arm. Figures are their medians.")
  int repeats = 1;

  @Option(
      names = "--warm-ups",
      paramLabel = "N",
      converter = Converters.Count.class,
      description = "Untimed runs of each arm on the full tables, after the one on a small copy.")
  int warmUps;

  @Option(
      names = "--check",
      paramLabel = "full|small|first",
      description =
          "Compare answers on the full tables and the small copy, on the small copy only, or on the"
              + " small copy at a sweep's first point only.")
  Method.Check check = Method.Check.FULL;

  @Option(
      names = "--first-runs",
      description =
          "Time each run as the first query of a new session, with every result row hashed.")
  boolean firstRuns;

  @Option(
      names = {"-v", "--verbose"},
      description = "Also print each arm's stages and final plan.")
  boolean verbose;

  @Option(
      names = "--report",
      paramLabel = "DIR",
      description = "Where report.html and results.json go. Default: a new folder under --data.")
  @Nullable String report;

  Method method() {
    return new Method(
        arms.stream().distinct().sorted().toList(), repeats, warmUps, check, firstRuns);
  }
}
