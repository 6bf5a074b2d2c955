package io.unskew.bench;

import io.unskew.bench.Benchmark.Point;
import io.unskew.bench.report.Console;
import io.unskew.bench.suite.Case;
import io.unskew.bench.suite.DataFrameTwins;
import io.unskew.bench.suite.SqlTables;
import io.unskew.bench.suite.Suite;
import io.unskew.bench.suite.TableStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs one query of each kind over a grid of sizes, skews and clusters. */
@Command(
    name = "sweep",
    description = {
      "Compare the arms at every combination of rows, skew, row width and slots.",
      "Each hot share and each Zipf exponent is one skew. With neither given, the shares are"
          + " 1%%, 5%%, 20%%, 50%% and 90%% and the exponents 0.8, 1.1 and 1.5."
    })
final class SweepCommand implements Callable<Integer> {
  private static final List<Skew> USUAL_SKEWS =
      skews(List.of(0.01, 0.05, 0.2, 0.5, 0.9), List.of(0.8, 1.1, 1.5));

  @Option(
      names = "--rows",
      split = ",",
      paramLabel = "N",
      defaultValue = "5m",
      converter = Converters.Rows.class,
      description = "Sizes of the fact table.")
  List<Long> rowCounts = List.of();

  @Option(
      names = "--hot-share",
      split = ",",
      paramLabel = "SHARE",
      converter = Converters.Share.class,
      description = "Shares of the rows that one key takes.")
  List<Double> hotShares = new ArrayList<>();

  @Option(
      names = "--zipf",
      split = ",",
      paramLabel = "EXPONENT",
      converter = Converters.Exponent.class,
      description = "Zipf exponents of the keys.")
  List<Double> exponents = new ArrayList<>();

  @Option(
      names = "--width",
      split = ",",
      paramLabel = "BYTES",
      defaultValue = "0",
      converter = Converters.Count.class,
      description = "Lengths of a text column that the rows carry.")
  List<Integer> widths = List.of();

  @Option(
      names = "--slots",
      split = ",",
      paramLabel = "N",
      defaultValue = "" + SparkOptions.DEFAULT_SLOTS,
      converter = Converters.Positive.class,
      description = "Numbers of slots to plan for and to project onto.")
  List<Integer> slotCounts = List.of();

  @Option(
      names = "--api",
      paramLabel = "sql|dataframe",
      description = "How the queries are written.")
  Api api = Api.SQL;

  @Mixin MeasureOptions measure = new MeasureOptions();
  @Mixin SparkOptions spark = new SparkOptions();

  enum Api {
    SQL,
    DATAFRAME
  }

  private record Skew(String title, double hotShare, double exponent) {}

  private static List<Skew> skews(List<Double> hotShares, List<Double> exponents) {
    return Stream.concat(
            hotShares.stream().map(share -> new Skew("hot share " + share, share, 0)),
            exponents.stream().map(exponent -> new Skew("Zipf " + exponent, 0, exponent)))
        .toList();
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    Console console = spark.console();
    TableStore store = spark.store(console);
    Suite suite = Suite.load("sweep");
    List<Skew> chosen = skews(hotShares, exponents);
    List<Point> points = new ArrayList<>();
    for (long rows : rowCounts) {
      for (Skew skew : chosen.isEmpty() ? USUAL_SKEWS : chosen) {
        for (int width : widths) {
          Map<String, String> variables =
              Map.of(
                  "hot_share",
                  "" + skew.hotShare(),
                  "exponent",
                  "" + skew.exponent(),
                  "width",
                  "" + width);
          SqlTables tables = new SqlTables(suite.tablesScript(), rows, variables, store);
          for (int slots : slotCounts) {
            String title =
                String.format(
                    Locale.ROOT,
                    "%,d rows, %s, width %d, %d slots%s",
                    rows,
                    skew.title(),
                    width,
                    slots,
                    api == Api.SQL ? "" : ", DataFrames");
            points.add(new Point(title, tables, slots));
          }
        }
      }
    }
    List<Case> cases =
        suite.cases(measure.globs).stream()
            .map(sql -> api == Api.SQL ? sql : DataFrameTwins.of(sql))
            .toList();
    return new Benchmark(spark, measure, console).run(cases, points);
  }
}
