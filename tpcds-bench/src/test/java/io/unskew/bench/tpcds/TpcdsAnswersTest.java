package io.unskew.bench.tpcds;

import static org.assertj.core.api.Assertions.assertThat;

import io.trino.tpcds.Table;
import io.unskew.UnskewExtensions;
import io.unskew.bench.suite.Case;
import io.unskew.bench.suite.SqlText;
import io.unskew.bench.suite.Suite;
import io.unskew.compat.Scala;
import io.unskew.decision.Decision;
import io.unskew.report.DecisionLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.adaptive.AQEPropagateEmptyRelation;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The standard queries give Spark's own answers when every legal rewrite is forced. */
class TpcdsAnswersTest {
  private static final double SCALE = TpcdsTables.SMALLEST_SCALE;

  /** The standard has two million of these at any scale; the first ones cover what queries ask. */
  private static final int DEMOGRAPHICS = 9800;

  private static final Path GOLDEN = Path.of("src", "test", "golden", "uniform-decisions.txt");

  @TempDir Path folder;

  /** File name patterns: those of {@code unskew.proof.tpcds}, or more as the effort grows. */
  private static List<String> chosen() {
    String effort = System.getProperty("unskew.proof", "quick").strip().toLowerCase(Locale.ROOT);
    String usual = Map.of("quick", "q98", "ci", "q4*,q5*,q98", "full", "*").get(effort);
    return List.of(System.getProperty("unskew.proof.tpcds", usual).split(","));
  }

  @ParameterizedTest
  @CsvSource({"0.4, 0.1", "0, 0"})
  void forcedRewritesChangeNoAnswer(double hotShare, double nullShare) throws IOException {
    Map<String, Integer> counts = new TreeMap<>();
    try (SparkSession spark = start()) {
      assertThat(Suite.load("tpcds").cases(chosen()))
          .isNotEmpty()
          .allSatisfy(query -> {
            open(spark, query, new SkewDial(hotShare, 0, nullShare));
            List<String> expected = run(spark, query, "false");
            // The default settings rewrite nothing this small, so that was Spark's own plan.
            assertThat(isRewritten(spark)).as("%s by default", query.name()).isFalse();
            if (hotShare == 0) {
              assertGoldenDecisions(spark, query.name());
            }
            assertThat(run(spark, query, "true")).as(query.name()).isEqualTo(expected);
            counts.merge("queries", 1, Integer::sum);
            counts.merge("rewritten", isRewritten(spark) ? 1 : 0, Integer::sum);
            counts.merge("with rows", expected.isEmpty() ? 0 : 1, Integer::sum);
          });
    } finally {
      System.out.println("TPC-DS, hot share " + hotShare + ": " + counts);
    }
    assertThat(counts.get("rewritten")).isGreaterThan(counts.get("queries") / 2);
  }

  /** {@code -Dgolden.update} records the query's line anew. */
  private static void assertGoldenDecisions(SparkSession spark, String name) throws IOException {
    String actual =
        DecisionLog.of(spark).recent().stream()
            .collect(
                Collectors.groupingBy(
                    made -> made.reason().orElseThrow(),
                    TreeMap::new,
                    Collectors.mapping(
                        made -> made.operator() + made.subject().keyColumns(),
                        Collectors.toCollection(TreeSet::new))))
            .toString();
    Map<String, String> golden = new TreeMap<>();
    Files.readAllLines(GOLDEN).stream()
        .map(line -> line.split(" ", 2))
        .forEach(line -> golden.put(line[0], line[1]));
    if (System.getProperty("golden.update") == null) {
      assertThat(actual).as("the decisions for %s", name).isEqualTo(golden.get(name));
    } else {
      golden.put(name, actual);
      Files.write(
          GOLDEN, golden.keySet().stream().map(key -> key + " " + golden.get(key)).toList());
    }
  }

  private static boolean isRewritten(SparkSession spark) {
    return DecisionLog.of(spark).recent().stream().anyMatch(Decision::isApplied);
  }

  private static List<String> run(SparkSession spark, Case query, String force) {
    spark.conf().set("spark.unskew.force", force);
    DecisionLog.of(spark).clear();
    return spark.sql(query.query().select()).collectAsList().stream()
        .map(TpcdsAnswersTest::text)
        .sorted()
        .toList();
  }

  /** The last bits of a sum of doubles depend on the order of the rows, in plain Spark too. */
  private static String text(Row row) {
    return Scala.list(row.toSeq()).stream()
        .map(value ->
            value instanceof Double number
                ? String.format(Locale.ROOT, "%.9e", number)
                : String.valueOf(value))
        .toList()
        .toString();
  }

  private void open(SparkSession spark, Case query, SkewDial dial) {
    for (Table table : Table.getBaseTables()) {
      String name = table.getName();
      if (SqlText.mentions(query.query().select(), name) && !spark.catalog().tableExists(name)) {
        Dataset<Row> rows = shrunk(table, TpcdsRows.generate(spark, table, SCALE, 1));
        String path = folder.resolve(name).toString();
        (dial.affects(table) ? dial.apply(rows, SCALE) : rows).repartition(2).write().parquet(path);
        spark.read().parquet(path).createOrReplaceTempView(name);
      }
    }
  }

  private static Dataset<Row> shrunk(Table table, Dataset<Row> rows) {
    if (table == Table.CUSTOMER_DEMOGRAPHICS) {
      return rows.limit(DEMOGRAPHICS);
    } else if (table == Table.DATE_DIM) {
      return rows.filter("d_year BETWEEN 1997 AND 2004");
    }
    Dataset<Row> folded = rows;
    for (String column : rows.columns()) {
      if (column.endsWith("_cdemo_sk")) {
        folded = folded.withColumn(column, functions.col(column).mod(DEMOGRAPHICS).plus(1));
      }
    }
    return folded;
  }

  private static SparkSession start() {
    return SparkSession.builder()
        .master("local[2]")
        .withExtensions(new UnskewExtensions())
        .config("spark.ui.enabled", false)
        .config("spark.unskew.strict", true)
        .config("spark.unskew.forcedSplits", 2)
        .config("spark.sql.shuffle.partitions", 3)
        .config("spark.sql.autoBroadcastJoinThreshold", -1)
        .config("spark.sql.codegen.cache.maxEntries", 2000)
        .config("spark.sql.artifact.isolation.enabled", false)
        // An empty stage cuts the plan short, and how much has run by then is a matter of timing.
        .config("spark.sql.adaptive.optimizer.excludedRules", AQEPropagateEmptyRelation.ruleName())
        // At this scale some queries divide by zero.
        .config("spark.sql.ansi.enabled", false)
        .getOrCreate();
  }
}
