package io.unskew.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.unskew.bench.measure.Arm;
import io.unskew.bench.measure.Method;
import io.unskew.bench.measure.Sessions;
import io.unskew.bench.report.Console;
import io.unskew.bench.suite.BadInputException;
import io.unskew.bench.suite.SqlTables;
import io.unskew.bench.suite.Suite;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs a median over one hot group in two child JVMs with the same small heap. */
@Command(
    name = "memory",
    description = "Run a median over one hot group in a small heap, with and without Unskew.")
final class MemoryCommand implements Callable<Integer> {
  private static final String CHILD_OPTION = "--child";
  private static final String MEDIAN = "The hot group's median is ";

  @Option(
      names = "--rows",
      paramLabel = "N",
      converter = Converters.Rows.class,
      description = "The size of the hot group.")
  long rows = 20_000_000;

  @Option(
      names = "--heap",
      paramLabel = "SIZE",
      description = "The heap of each JVM, such as 768m or 1g.")
  String heap = "1g";

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      converter = Converters.Positive.class,
      description = "When to stop a JVM that has neither finished nor died.")
  int timeoutSeconds = 300;

  @Option(names = CHILD_OPTION, hidden = true)
  @Nullable Arm child;

  @Mixin SlotsOption slots = new SlotsOption();
  @Mixin SparkOptions spark = new SparkOptions();

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (!heap.matches("(?i)[1-9]\\d*[mg]")) {
      throw new BadInputException("--heap takes a size such as 768m or 1g, not '" + heap + "'.");
    }
    Console console = spark.console();
    Suite suite = Suite.load("memory");
    String query = suite.cases(List.of("median")).get(0).query().select();
    try (Sessions sessions = spark.start(slots.count, Method.BEFORE_AND_AFTER)) {
      SparkSession session = sessions.reset(child == null ? Arm.STOCK : child);
      new SqlTables(suite.tablesScript(), rows, Map.of(), spark.store(console))
          .open(session, query);
      if (child != null) {
        List<Row> medians = session.sql(query).collectAsList();
        medians.stream()
            .filter(row -> row.getLong(0) == 0)
            .forEach(row -> console.paragraph(MEDIAN + row.get(1) + "."));
        return ExitCode.OK;
      }
    }
    console.paragraph(
        String.format(
            Locale.ROOT, "%s%nOne group has %,d distinct values. Heap: %s.", query, rows, heap));
    runChild(Arm.STOCK, console);
    return runChild(Arm.UNSKEW, console) ? ExitCode.OK : ExitCode.SOFTWARE;
  }

  /** Reports how the arm fared, and returns whether it gave the right median. */
  private boolean runChild(Arm arm, Console console) throws IOException, InterruptedException {
    Path log = Files.createTempFile("unskew-memory-" + arm + "-", ".log");
    console.progress(arm + ": running, with its output in " + log);
    long start = System.nanoTime();
    Process process =
        new ProcessBuilder(childCommand(arm))
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    boolean ended = process.waitFor(timeoutSeconds, TimeUnit.SECONDS);
    process.destroyForcibly().waitFor();
    long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();

    String output = new String(Files.readAllBytes(log), UTF_8);
    double median = (rows - 1) / 2.0;
    boolean right = output.contains(MEDIAN + median + ".");
    String outcome;
    if (output.contains(MEDIAN)) {
      outcome = right ? "finished with the right median" : "finished with a WRONG median";
    } else if (output.contains("OutOfMemoryError")) {
      outcome = "died of an OutOfMemoryError";
    } else {
      outcome = ended ? "failed (see " + log + ")" : "was stopped, unfinished,";
    }
    console.paragraph(arm + " " + outcome + " after " + seconds + " s, start-up included.");
    return right;
  }

  /** This JVM's command line again. Of two heap sizes, the later counts. */
  private List<String> childCommand(Arm arm) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(
        List.of(
            "-Xms" + heap,
            "-Xmx" + heap,
            "-cp",
            System.getProperty("java.class.path"),
            Main.class.getName()));
    command.addAll(spark.command.root().commandLine().getParseResult().originalArgs());
    command.add(CHILD_OPTION + "=" + arm);
    return command;
  }
}
