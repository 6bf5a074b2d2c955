package io.unskew.bench;

import io.unskew.bench.report.Console;
import io.unskew.bench.suite.SqlTables;
import io.unskew.bench.suite.Suite;
import io.unskew.bench.suite.Tables;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Runs a folder of SQL cases. */
@Command(name = "cases", description = "Compare the arms on a suite of SQL cases.")
final class CasesCommand implements Callable<Integer> {
  @Parameters(
      arity = "0..1",
      paramLabel = "SUITE",
      description = "workloads, variants, pipelines, harm, or a folder with tables.sql and cases.")
  String suiteName = "workloads";

  @Option(
      names = "--rows",
      paramLabel = "N",
      converter = Converters.Rows.class,
      description = "The size of the fact table, such as 500k or 20m.")
  long rows = 20_000_000;

  @Option(names = "--var", paramLabel = "NAME=VALUE", description = "A variable of tables.sql.")
  Map<String, String> variables = new LinkedHashMap<>();

  @Mixin SlotsOption slots = new SlotsOption();
  @Mixin MeasureOptions measure = new MeasureOptions();
  @Mixin SparkOptions spark = new SparkOptions();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Console console = spark.console();
    Suite suite = Suite.load(suiteName);
    Tables tables = new SqlTables(suite.tablesScript(), rows, variables, spark.store(console));
    String title =
        String.format(Locale.ROOT, "%s, %,d rows", suiteName, rows)
            + (variables.isEmpty() ? "" : ", " + variables);
    return new Benchmark(spark, measure, console)
        .run(suite.cases(measure.globs), List.of(new Benchmark.Point(title, tables, slots.count)));
  }
}
