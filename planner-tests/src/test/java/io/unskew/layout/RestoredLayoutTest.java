package io.unskew.layout;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.lit;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import io.unskew.testing.Sessions;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.api.java.function.MapGroupsFunction;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Work that is done in pieces, for a consumer that must get Spark's own partitions. */
@ManyCases
class RestoredLayoutTest {
  private static final String WINDOW =
      "SELECT k, id, f, lag(v) OVER (PARTITION BY k ORDER BY f, id) AS w FROM facts";
  private static final String JOIN =
      "SELECT k, id, w FROM (SELECT nvl(k, 9) AS k, id FROM facts) JOIN (SELECT * FROM dims WHERE w < 50) USING (k)";

  private static String text(Iterator<Row> rows) {
    StringBuilder text = new StringBuilder();
    rows.forEachRemaining(text::append);
    return text.toString();
  }

  private static Dataset<Row> partitions(Dataset<Row> rows) {
    MapPartitionsFunction<Row, String> list = each -> List.of(text(each)).iterator();
    return rows.mapPartitions(list, Encoders.STRING()).toDF();
  }

  @ParameterizedTest
  @ValueSource(strings = {WINDOW, JOIN, "SELECT * FROM facts DISTRIBUTE BY k SORT BY ts DESC, id"})
  void mapPartitionsSeesEveryRowWherePlainSparkHasIt(String sql) {
    for (boolean coalesces : List.of(true, false)) {
      Comparison.of(s ->
              partitions(
                  sql.contains("DISTRIBUTE") ? s.sql(sql) : s.sql(sql).repartition(col("k"))))
          .with("spark.sql.adaptive.coalescePartitions.enabled", coalesces)
          .isRewritten(Technique.RESTORED_LAYOUT);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {WINDOW, JOIN})
  void aFunctionOfWholeGroupsGetsItsRowsInOrder(String sql) {
    MapGroupsFunction<Long, Row, String> list = (key, rows) -> text(rows);
    Comparison.of(
            s -> {
              Dataset<Row> rows = s.sql(sql);
              return rows.groupBy("k")
                  .as(Encoders.LONG(), Encoders.row(rows.schema()))
                  .mapGroups(list, Encoders.STRING())
                  .toDF();
            })
        .isDeclined(Reason.UNSUPPORTED_OPERATOR)
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  @Test
  void splitsAJoinUnderAnObservedAggregate() {
    Comparison.of(s -> s.sql(JOIN).observe("rows", count(lit(1))).groupBy("k").sum("w"))
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  @Test
  @Tag("spark-4")
  void aCacheKeepsItsPartitionsAndTheirOrder() {
    Comparison.of(
            s -> {
              s.catalog().clearCache();
              return partitions(s.sql(WINDOW).cache());
            })
        .isRewritten(Technique.ORDER_RANGES, Technique.RESTORED_LAYOUT);
    Sessions.inBoth(session -> session.catalog().clearCache());
  }

  @ParameterizedTest
  @CsvSource({
    "REPARTITION(k), parquet, false",
    "'REPARTITION(3, k)', parquet, false",
    "REPARTITION(k), json, true"
  })
  void restoresARepartitionUnlessTheFormatHidesItsFiles(
      String hint, String format, boolean restores, @TempDir Path folder) {
    String sql = WINDOW.replace("facts", "(SELECT /*+ " + hint + " */ * FROM facts)");
    Comparison comparison =
        Comparison.of(
                s -> {
                  s.sql(sql).write().mode("overwrite").format(format).save(folder.toString());
                  return s.read().format(format).load(folder.toString());
                })
            .isRewritten(Technique.ORDER_RANGES);
    assertThat(
            comparison.decisions().stream()
                .anyMatch(made -> made.remedy().techniques().contains(Technique.RESTORED_LAYOUT)))
        .isEqualTo(restores);
  }

  @ParameterizedTest
  @Tag("spark-4")
  @ValueSource(
      strings = {
        "SELECT k, id, count(*) OVER (PARTITION BY k) n FROM (SELECT nvl(k, 9) k, f, id FROM facts DISTRIBUTE BY k SORT BY f, id)",
        "SELECT nvl(k, 9) k, id FROM facts DISTRIBUTE BY k SORT BY k",
        "SELECT k, id, rank() OVER (PARTITION BY k ORDER BY k2) FROM facts"
      })
  void aCacheKeepsTheOrderThatALaterQueryPicksBy(String sql) {
    Comparison comparison =
        Comparison.of(s -> s.sql(sql).cache().groupBy("k").agg(Map.of("id", "first"))).compare();
    Sessions.inBoth(session -> session.catalog().clearCache());
    assertThat(comparison.decisions())
        .anyMatch(
            made -> made.isApplied() || made.reason().equals(Optional.of(Reason.ORDER_RELIED_ON)));
  }

  @Test
  void aRequestedSortKeepsItsTies() {
    Comparison.of("SELECT k, k2, f, id FROM facts DISTRIBUTE BY k SORT BY k, k2")
        .inOrder()
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void evaluatesNoSortKeyThatSparkNeverNeeds() {
    Comparison.of("SELECT id, v FROM facts DISTRIBUTE BY k SORT BY id, 100 / v")
        .isDeclined(Reason.UNSUPPORTED_FUNCTION);
  }

  @Test
  void leavesAPartitionThatSparkHasSplit() {
    Comparison.of(s ->
            partitions(
                s.sql("SELECT /*+ REBALANCE(k) */ k, id, f FROM facts")
                    .sortWithinPartitions("f", "id")))
        .with("spark.sql.adaptive.advisoryPartitionSizeInBytes", 500)
        .isDeclined(Reason.NOT_WORTHWHILE);
  }
}
