package io.unskew.bench;

import static java.util.Objects.requireNonNullElse;

import io.unskew.bench.report.Console;
import io.unskew.bench.suite.Suite;
import io.unskew.bench.suite.Tables;
import io.unskew.bench.tpcds.SkewDial;
import io.unskew.bench.tpcds.TpcdsTables;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Runs queries on the TPC-DS schema. */
@Command(
    name = "tpcds",
    description = {
      "Compare the arms on generated TPC-DS tables. Derived from TPC-DS; not an official result.",
      "With no skew option, the standard queries get uniform data and all others a hot share of"
          + " 0.4 and a NULL share of 0.1."
    })
final class TpcdsCommand implements Callable<Integer> {
  private static final SkewDial USUAL_SKEW = new SkewDial(0.4, 0, 0.1);

  @Parameters(
      arity = "0..1",
      paramLabel = "QUERIES",
      description = "skewed, standard, or a folder of SQL cases.")
  String queries = "skewed";

  @Option(
      names = "--scale",
      paramLabel = "FACTOR",
      converter = Converters.Scale.class,
      description = "The scale factor: about the size of the raw data in GB.")
  double scale = 1;

  @Option(
      names = "--hot-share",
      paramLabel = "SHARE",
      converter = Converters.Share.class,
      description = "The share of customer and address keys that become key 1.")
  @Nullable Double hotShare;

  @Option(
      names = "--zipf",
      paramLabel = "EXPONENT",
      converter = Converters.Exponent.class,
      description = "The Zipf exponent of the other keys.")
  @Nullable Double exponent;

  @Option(
      names = "--null-share",
      paramLabel = "SHARE",
      converter = Converters.Share.class,
      description = "The share of those keys that become NULL.")
  @Nullable Double nullShare;

  @Mixin SlotsOption slots = new SlotsOption();
  @Mixin MeasureOptions measure = new MeasureOptions();
  @Mixin SparkOptions spark = new SparkOptions();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Console console = spark.console();
    boolean standard = queries.equalsIgnoreCase("standard");
    Suite suite =
        Suite.load(
            standard ? "tpcds" : queries.equalsIgnoreCase("skewed") ? "tpcds-skewed" : queries);
    if (standard) {
      // At small scales some of these queries divide by zero.
      spark.settings.putIfAbsent("spark.sql.ansi.enabled", "false");
    }
    SkewDial dial = dial(standard ? SkewDial.UNIFORM : USUAL_SKEW);
    Tables tables = new TpcdsTables(scale, dial, spark.store(console));
    String title =
        String.format(
            Locale.ROOT,
            "%s queries, scale factor %s, hot share %s, Zipf %s, NULL share %s"
                + " (derived from TPC-DS; not an official result)",
            queries,
            scale,
            dial.hotShare(),
            dial.exponent(),
            dial.nullShare());
    return new Benchmark(spark, measure, console)
        .run(suite.cases(measure.globs), List.of(new Benchmark.Point(title, tables, slots.count)));
  }

  private SkewDial dial(SkewDial usual) {
    if (hotShare == null && exponent == null && nullShare == null) {
      return usual;
    }
    return new SkewDial(
        requireNonNullElse(hotShare, 0.0),
        requireNonNullElse(exponent, 0.0),
        requireNonNullElse(nullShare, 0.0));
  }
}
