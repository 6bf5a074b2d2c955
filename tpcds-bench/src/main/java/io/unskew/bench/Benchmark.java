package io.unskew.bench;

import io.unskew.bench.measure.Arm;
import io.unskew.bench.measure.CaseResult;
import io.unskew.bench.measure.CaseRunner;
import io.unskew.bench.measure.Sessions;
import io.unskew.bench.report.Console;
import io.unskew.bench.report.Section;
import io.unskew.bench.suite.Case;
import io.unskew.bench.suite.Tables;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.ExitCode;

/** Measures cases at one or more points and reports as it goes. */
final class Benchmark {
  /** Tables and a number of slots to measure every case at. */
  record Point(String title, Tables tables, int slots) {}

  private final SparkOptions spark;
  private final MeasureOptions options;
  private final Console console;
  private final List<Section> sections = new ArrayList<>();
  private int casesRun;

  Benchmark(SparkOptions spark, MeasureOptions options, Console console) {
    this.spark = spark;
    this.options = options;
    this.console = console;
  }

  /** Returns the exit status. */
  int run(List<Case> cases, List<Point> points) throws IOException, InterruptedException {
    if (options.arms.contains(Arm.EVEN)) {
      // Refuses tables that have no even form before any time is spent.
      points.forEach(point -> point.tables().even());
    }
    for (Point point : points) {
      try (Sessions sessions = spark.start(point.slots())) {
        measure(sessions, point, cases, cases.size() * points.size());
      }
    }
    sections.forEach(console::summary);
    List<String> failed =
        sections.stream()
            .flatMap(section -> section.cases().stream())
            .filter(result -> !result.passed())
            .map(CaseResult::name)
            .distinct()
            .toList();
    if (failed.isEmpty()) {
      return ExitCode.OK;
    }
    console.paragraph("FAILED, by an error or a different answer: " + String.join(", ", failed));
    return ExitCode.SOFTWARE;
  }

  private void measure(Sessions sessions, Point point, List<Case> cases, int total)
      throws IOException, InterruptedException {
    List<CaseResult> results = new ArrayList<>();
    sections.add(new Section(point.title(), sessions.platform(), results));
    console.heading(point.title(), sessions.platform());
    for (Case benchCase : cases) {
      String counter = (casesRun + 1) + "/" + total + " ";
      CaseResult result =
          new CaseRunner(
                  sessions, benchCase, point.tables(), step -> console.progress(counter + step))
              .run(options.method(), casesRun++);
      results.add(result);
      console.figures(result);
      if (options.verbose) {
        result.arms().forEach(console::details);
      }
    }
  }
}
