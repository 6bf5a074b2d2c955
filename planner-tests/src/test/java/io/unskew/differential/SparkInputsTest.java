package io.unskew.differential;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.testing.Effort;
import io.unskew.testing.Sessions;
import io.unskew.testing.Tally;
import io.unskew.testing.Trial;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the queries of Spark's own SQL tests, which the build unpacks from its tests jar. */
@Tag("spark-4.1")
class SparkInputsTest {
  private static final Path RESOURCES = Path.of(System.getProperty("unskew.proof.inputs"));
  private static final Path INPUTS = RESOURCES.resolve("sql-tests/inputs");
  private static final Pattern TOPICS =
      Pattern.compile(
          "join|group|agg|percentile|window|subquery|having|mode\\.|count|pivot|except|intersect|union"
              + "|distinct|hll|sketch|kll|regression");
  private static final Pattern QUERY =
      Pattern.compile("(?is)[\\s(]*(select|with|from|values|table)\\b.*");

  private static final Tally TALLY = new Tally("Spark's SQL inputs");

  /** Lines of a path or its start, or a path and a statement's number; then the reason. */
  private static final List<String> EXCLUDED =
      lines(Path.of("src/test/resources/excluded-spark-inputs.txt")).stream()
          .filter(line -> !line.isBlank() && !line.startsWith("#"))
          .flatMap(line -> expand(line.split(" ")[0]))
          .toList();

  private static Stream<String> expand(String entry) {
    String[] parts = entry.split("[:,]");
    return parts.length == 1
        ? Stream.of(entry)
        : Arrays.stream(parts).skip(1).map(n -> parts[0] + ":" + n);
  }

  static List<String> files() throws IOException {
    try (Stream<Path> all = Files.walk(INPUTS)) {
      return Effort.selected(
          all.map(path -> INPUTS.relativize(path).toString())
              .filter(name -> name.endsWith(".sql") && TOPICS.matcher(name).find())
              .filter(name -> EXCLUDED.stream().noneMatch(name::startsWith))
              .filter(SparkInputsTest::isChosen)
              .sorted()
              .toList());
    }
  }

  private static boolean isChosen(String file) {
    return switch (Effort.chosen()) {
      case QUICK -> Set.of("mode.sql", "outer-join.sql").contains(file);
      case CI -> file.matches("(window|percentiles|mode|group-by|[a-z]+-join)\\.sql");
      case FULL -> true;
    };
  }

  @ParameterizedTest
  @MethodSource("files")
  void givesTheSameRowsOrTheSameError(String file) {
    SparkSession session = openSession();
    List<String> differences = new ArrayList<>();
    try {
      List<String> statements = statements(file);
      for (int i = 0; i < statements.size(); i++) {
        String name = file + ":" + (i + 1);
        if (EXCLUDED.contains(name)) {
          TALLY.add("excluded");
        } else {
          run(session, statements.get(i)).ifPresent(found -> differences.add(name + " " + found));
        }
      }
      TALLY.add("files");
    } finally {
      session.sql("DROP DATABASE spark_inputs CASCADE");
    }
    assertThat(differences).withFailMessage(String.join("\n\n", differences)).isEmpty();
  }

  @AfterAll
  static void rewritesRan() {
    TALLY.print();
    assertThat(TALLY.of("rewritten")).isPositive();
  }

  private static Optional<String> run(SparkSession session, String sql) {
    Trial trial = Trial.run(session, Map.of(), sql);
    if (!QUERY.matcher(sql).matches() || trial.wasRejected()) {
      TALLY.add(trial.wasRejected() ? "rejected before planning" : "commands");
    } else if (TALLY.addQuery(trial.decisions()) || trial.hasFailed()) {
      Trial plain = Trial.run(session, Map.of("spark.unskew.enabled", "false"), sql);
      return trial.differenceFrom(plain).map(difference -> sql + "\n" + difference);
    }
    return Optional.empty();
  }

  /** A session with the tables that Spark's own harness provides. */
  private static SparkSession openSession() {
    SparkSession session = Sessions.unskew().newSession();
    session.conf().set("spark.sql.leafNodeDefaultParallelism", 2);
    session.conf().set("spark.sql.shuffle.partitions", 2);
    session.conf().set("spark.unskew.forcedSplits", 2);
    session.conf().set("spark.sql.codegen.wholeStage", false);
    session.conf().set("spark.sql.codegen.factoryMode", "NO_CODEGEN");
    session.sql("DROP DATABASE IF EXISTS spark_inputs CASCADE");
    session.sql("CREATE DATABASE spark_inputs");
    session.sql("USE spark_inputs");
    session.sql(
        "CREATE TEMP VIEW testdata AS SELECT int(id) AS key, string(id) AS value FROM range(1, 101)");
    String numbers =
        "unique1 unique2 two four ten twenty hundred thousand twothousand fivethous tenthous odd even ";
    String columns =
        numbers.replace(" ", " INT, ") + "stringu1 STRING, stringu2 STRING, string4 STRING";
    load(session, "aggtest", "agg", "a INT, b FLOAT");
    load(session, "onek", "onek", columns);
    load(session, "tenk1", "tenk", columns);
    return session;
  }

  private static void load(SparkSession session, String view, String file, String columns) {
    String path = RESOURCES.resolve("test-data/postgresql/" + file + ".data").toString();
    session.read().schema(columns).option("sep", "\t").csv(path).createOrReplaceTempView(view);
  }

  private static List<String> statements(String file) {
    List<String> statements = new ArrayList<>();
    StringBuilder code = new StringBuilder();
    if (file.startsWith("postgreSQL/") || file.startsWith("nonansi/")) {
      statements.add("SET spark.sql.ansi.enabled=" + file.startsWith("postgreSQL/"));
    }
    for (String line : lines(INPUTS.resolve(file))) {
      if (line.startsWith("--IMPORT ")) {
        statements.addAll(statements(line.substring("--IMPORT ".length()).strip()));
      } else if (line.startsWith("--SET ")) {
        statements.add(line.substring(2));
      } else if (!line.strip().startsWith("--")) {
        code.append(line).append('\n');
      }
    }
    Arrays.stream(code.toString().split("(?<!\\\\);( *--.*)?"))
        .map(String::strip)
        .filter(sql -> !sql.isEmpty())
        .forEach(statements::add);
    return statements;
  }

  private static List<String> lines(Path file) {
    try {
      return Files.readAllLines(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
