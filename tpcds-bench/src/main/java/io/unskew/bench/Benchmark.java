package io.unskew.bench;

import io.unskew.bench.measure.Arm;
import io.unskew.bench.measure.CaseResult;
import io.unskew.bench.measure.CaseRunner;
import io.unskew.bench.measure.Sessions;
import io.unskew.bench.report.Console;
import io.unskew.bench.report.ReportFiles;
import io.unskew.bench.report.Section;
import io.unskew.bench.suite.Case;
import io.unskew.bench.suite.Storage;
import io.unskew.bench.suite.Tables;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.Path;
import picocli.CommandLine.ExitCode;

/** Measures cases at one or more points and reports as it goes. */
final class Benchmark {
  /** Tables and a number of slots to measure every case at. */
  record Point(String title, Tables tables, int slots) {}

  private static final DateTimeFormatter FOLDER_NAME =
      DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss").withZone(ZoneOffset.UTC);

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
    String folder =
        options.report != null
            ? options.report
            : spark.dataDirectory() + "/reports/" + FOLDER_NAME.format(Instant.now());
    for (Point point : points) {
      try (Sessions sessions = spark.start(point.slots(), options.method())) {
        Storage report = new Storage(new Path(folder), sessions.context().hadoopConfiguration());
        measure(sessions, point, cases, cases.size() * points.size(), report);
      }
    }
    console.summary(sections);
    console.paragraph("Report: " + new Path(folder, ReportFiles.PAGE));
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

  private void measure(Sessions sessions, Point point, List<Case> cases, int total, Storage report)
      throws IOException, InterruptedException {
    List<CaseResult> results = new ArrayList<>();
    sections.add(new Section(point.title(), sessions.platform(), results));
    console.heading(point.title(), sessions.platform());
    // Written now and after each case: a bad path shows at once, and a crash loses one case.
    ReportFiles.write(report, options.method(), sections);
    for (Case benchCase : cases) {
      String counter = (casesRun + 1) + "/" + total + " ";
      CaseResult result =
          new CaseRunner(
                  sessions, benchCase, point.tables(), step -> console.progress(counter + step))
              .run(options.method(), casesRun++, sections.size() > 1);
      results.add(result);
      // A cluster's executors may not all have been there at the start.
      sections.set(sections.size() - 1, new Section(point.title(), sessions.platform(), results));
      ReportFiles.write(report, options.method(), sections);
      console.figures(result);
      if (options.verbose) {
        result.arms().forEach(console::details);
      }
    }
  }
}
