package io.unskew.layout;

import static org.apache.spark.sql.functions.col;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import io.unskew.testing.Sessions;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Plain Spark reads blocks in map order when it runs locally, so it shows how ties must fall. */
@ManyCases
class TiesTest {
  private static final String ROWS =
      "SELECT id, nvl(k, 9) AS k, k AS kn, k2, nvl(t, 10) AS t, t AS tn, v, f, s FROM facts";
  private static final String BY_KEY = "(SELECT /*+ REPARTITION(k) */ * FROM $T)";

  /** One file, several files, and a checkpoint that was sorted. */
  private static final List<String> TABLES = List.of("one_task", "four_tasks", "sorted");

  @BeforeAll
  static void createTables() {
    Sessions.inBoth(session -> {
      Dataset<Row> rows = session.sql(ROWS);
      inOneTask(rows).createOrReplaceTempView("one_task");
      rows.createOrReplaceTempView("four_tasks");
      rows.repartitionByRange(3, col("f"))
          .sortWithinPartitions("f", "id")
          .localCheckpoint()
          .createOrReplaceTempView("sorted");
      inOneTask(session.sql("SELECT * FROM dims WHERE k IS NOT NULL"))
          .createOrReplaceTempView("one_dims");
    });
  }

  /** Spark would need no shuffle for rows that it knows to be in one partition. */
  private static Dataset<Row> inOneTask(Dataset<Row> rows) {
    return rows.sparkSession().createDataFrame(rows.coalesce(1).javaRDD(), rows.schema());
  }

  private static Stream<Comparison> onEachTable(String sql) {
    return TABLES.stream()
        .map(table -> Comparison.of(sql.replace("$T", table)).with("spark.unskew.forcedSplits", 5));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "row_number() OVER (ORDER BY 'x'), lag(id, 3) OVER (ORDER BY 'x')",
        "row_number() OVER (ORDER BY t), ntile(9) OVER (ORDER BY t)",
        "row_number() OVER (PARTITION BY kn ORDER BY tn DESC)",
        "last(v, true) OVER (PARTITION BY k ORDER BY k2 ROWS UNBOUNDED PRECEDING)",
        "sum(f) OVER (PARTITION BY k ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING)",
        "first(id) OVER (PARTITION BY k), last(id) OVER (PARTITION BY k), max_by(id, k2) OVER (PARTITION BY k)",
        "collect_list(id) OVER (PARTITION BY k ORDER BY k2), sum(f) OVER (PARTITION BY k ORDER BY k2)",
        "lead(v) IGNORE NULLS OVER (PARTITION BY s ORDER BY t), nth_value(id, 2) OVER (PARTITION BY s ORDER BY t)",
        "rank() OVER (PARTITION BY k ORDER BY t), lag(id) OVER (PARTITION BY k ORDER BY k2)",
        "count(*) OVER (PARTITION BY k), lag(id) OVER (PARTITION BY k ORDER BY k2)"
      })
  void windowsSeeTiesInTheOrderOfTheInput(String functions) {
    onEachTable("SELECT id, " + functions + " FROM $T")
        .forEach(each -> each.isRewritten(Technique.ORDER_RANGES));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, first(id), last(id), last(v, true), max_by(id, k2) FROM "
            + BY_KEY
            + " GROUP BY k",
        "SELECT k, k2, first(s), last(string(id)) FROM " + BY_KEY + " GROUP BY k, k2",
        "SELECT collect_list(id), median(v), count(t) FROM (SELECT /*+ REPARTITION(1) */ * FROM $T)",
        "SELECT k, first(id + w), last(id + w) FROM $T JOIN dims USING (k) GROUP BY k",
        "SELECT k, first(id + w), last(id + w) FROM dims JOIN $T USING (k) GROUP BY k",
        "SELECT k, first(id + w), last(id + w) FROM (SELECT * FROM dims WHERE w < 50) JOIN $T USING (k) GROUP BY k",
        "SELECT /*+ SHUFFLE_HASH(d) */ k, first(id + w), last(id + w) FROM $T JOIN dims d USING (k) GROUP BY k",
        "SELECT id, w, row_number() OVER (PARTITION BY k ORDER BY k2) FROM $T LEFT JOIN dims USING (k)",
        "SELECT id, w, lag(id) OVER (PARTITION BY d.k ORDER BY k2) FROM one_dims d LEFT JOIN $T f ON d.k = f.k AND v > w",
        "SELECT id, w, lag(id) OVER (PARTITION BY d.k ORDER BY k2) FROM $T f RIGHT JOIN one_dims d ON d.k = f.k",
        "SELECT id, row_number() OVER (PARTITION BY k ORDER BY k2) FROM $T SEMI JOIN facts USING (k)",
        "SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY k2) AS n FROM $T) WHERE n < 9",
        "SELECT id, count(*) OVER (ORDER BY k2) AS n FROM $T LIMIT 100"
      })
  void otherOperatorsKeepTheOrderOfEachKey(String sql) {
    onEachTable(sql)
        .forEach(
            each -> each.with("spark.sql.execution.replaceHashWithSortAgg", false).isRewritten());
  }

  @ParameterizedTest
  @FieldSource("TABLES")
  void dropDuplicatesKeepsTheFirstRow(String table) {
    Comparison.of(s -> s.table(table).repartition(col("k")).dropDuplicates("k"))
        .isRewritten(Technique.SALTED_AGGREGATE);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, row_number() OVER (ORDER BY tn) FROM $T",
        "SELECT kn, first(s) FROM (SELECT /*+ REPARTITION(kn) */ * FROM $T) GROUP BY kn",
        "SELECT k, collect_list(id) FROM " + BY_KEY + " GROUP BY k",
        "SELECT k, first(id), count(DISTINCT t) FROM " + BY_KEY + " GROUP BY k",
        "SELECT k, c, row_number() OVER (PARTITION BY k ORDER BY t) FROM (SELECT k, t, count(*) AS c FROM "
            + BY_KEY
            + " GROUP BY k, t, k2)",
        "SELECT k, max(l) FROM (SELECT k, r * lag(r) OVER (PARTITION BY k ORDER BY k2) AS l FROM (SELECT k, k2, rank() OVER (PARTITION BY k, s ORDER BY t) AS r FROM "
            + BY_KEY
            + ")) GROUP BY k"
      })
  void declinesAnOrderThatPiecesCannotKeep(String sql) {
    onEachTable(sql).forEach(each -> each.isDeclined(Reason.ORDER_RELIED_ON));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, sum(f), stddev(f) FROM (SELECT /*+ REPARTITION(k) */ * FROM one_task) GROUP BY k",
        "SELECT k, mode(id), collect_set(string(v)) FROM one_task GROUP BY k",
        "SELECT id, w FROM one_task JOIN one_dims USING (k) LIMIT 50",
        "SELECT id, lag(id) OVER (PARTITION BY k ORDER BY t), lag(id) OVER (PARTITION BY s ORDER BY k2) FROM one_task"
      })
  void keepsEveryBitThatOneMapTaskSettles(String sql) {
    Comparison.of(sql).isDeclined(Reason.ORDER_RELIED_ON);
  }

  @Test
  void sumsAWholePartitionOfOneMapTaskInItsOrder() {
    Comparison.of("SELECT id, sum(f) OVER (PARTITION BY k) FROM one_task")
        .isRewritten(Technique.ROW_RANGES, Technique.SERIAL_CARRY);
  }

  @Test
  void leavesTiesThatACachedSortDecides() {
    Comparison.of(
            s -> {
              s.sql(ROWS).orderBy("f", "id").cache().createOrReplaceTempView("sorted_cache");
              return s.sql(
                  "SELECT id, lag(id) OVER (PARTITION BY k ORDER BY k2) FROM sorted_cache");
            })
        .isDeclined(Reason.ORDER_RELIED_ON);
    Sessions.inBoth(session -> session.catalog().clearCache());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "(SELECT /*+ REPARTITION(k, k) */ * FROM facts)",
        "(SELECT f.* FROM facts f JOIN (SELECT k AS a, k + w - w AS b FROM dims WHERE w < 50) d ON f.k = d.a AND f.k = d.b)"
      })
  void countsARepeatedShuffleKeyOnce(String rows) {
    // Hot window keys come first, which would show in the list of a group that has several.
    Comparison.of(
            "SELECT k, collect_list(id * 1000 + n) FROM (SELECT *, rank() OVER (PARTITION BY k, s ORDER BY id) AS n FROM %s) GROUP BY k"
                .formatted(
                    rows.replace("FROM facts", "FROM (SELECT /*+ REPARTITION(2) */ * FROM facts)")))
        .isDeclined(Reason.ORDER_RELIED_ON);
  }
}
