package io.unskew.bench;

import io.unskew.bench.measure.Arm;
import io.unskew.bench.measure.ArmResult;
import io.unskew.bench.measure.CaseResult;
import io.unskew.bench.measure.CaseRunner;
import io.unskew.bench.measure.Method;
import io.unskew.bench.measure.Sessions;
import io.unskew.bench.report.Console;
import io.unskew.bench.suite.Case;
import io.unskew.bench.suite.SqlTables;
import io.unskew.bench.suite.Suite;
import io.unskew.bench.suite.Tables;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Shows one rewrite from end to end. */
@Command(name = "demo", description = "Run one skewed query with and without Unskew.")
final class DemoCommand implements Callable<Integer> {
  @Option(names = "--case", paramLabel = "NAME", description = "A case of the workloads suite.")
  String caseName = "agg-after-repartition";

  @Option(
      names = "--rows",
      paramLabel = "N",
      converter = Converters.Rows.class,
      description = "The size of the table.")
  long rows = 8_000_000;

  @Mixin SlotsOption slots = new SlotsOption();
  @Mixin SparkOptions spark = new SparkOptions();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Console console = spark.console();
    Suite suite = Suite.load("workloads");
    Case benchCase = suite.cases(List.of(caseName)).get(0);
    Tables tables = new SqlTables(suite.tablesScript(), rows, Map.of(), spark.store(console));
    Method method = Method.BEFORE_AND_AFTER;
    try (Sessions sessions = spark.start(slots.count, method)) {
      console.heading(
          String.format(Locale.ROOT, "A skewed query on %,d rows", rows), sessions.platform());
      console.paragraph(benchCase.query().text() + "\n");
      CaseResult result =
          new CaseRunner(sessions, benchCase, tables, console::progress).run(method, 0, false);
      result
          .of(Arm.UNSKEW)
          .ifPresent(arm -> console.paragraph("The plan with Unskew:\n" + arm.typical().plan()));
      console.figures(result);
      if (result.failures().isEmpty()) {
        console.paragraph(verdict(result));
      }
      return result.passed() ? ExitCode.OK : ExitCode.SOFTWARE;
    }
  }

  private static String verdict(CaseResult result) {
    ArmResult unskew = result.of(Arm.UNSKEW).orElseThrow();
    return String.format(
        Locale.ROOT,
        "Unskew %s. The longest task took %.2f s without it and %.2f s with it. The answers %s.",
        unskew.rewritten() ? "rewrote the plan" : "left the plan alone",
        result.of(Arm.STOCK).orElseThrow().longestTaskMillis() / 1000,
        unskew.longestTaskMillis() / 1000,
        result.passed() ? "match" : "DIFFER");
  }
}
