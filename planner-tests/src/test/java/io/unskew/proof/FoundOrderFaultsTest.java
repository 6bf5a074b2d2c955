package io.unskew.proof;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.Sessions;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each query whose order or layout a rewrite once broke. */
class FoundOrderFaultsTest {
  private static final String ORDERED =
      "SELECT id, t, sum(v) OVER (ORDER BY id) AS r FROM facts ORDER BY id";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, (SELECT v FROM facts a WHERE a.k = b.k ORDER BY f, id LIMIT 1) FROM dims b",
        "SELECT id, last(v) OVER (PARTITION BY k ORDER BY t) FROM (SELECT * FROM facts ORDER BY f, id)",
        "SELECT id, collect_list(v) OVER (PARTITION BY k) FROM (SELECT * FROM facts SORT BY f, id)",
        "SELECT k, collect_list(v) FROM (SELECT /*+ REPARTITION(k) */ * FROM (SELECT * FROM facts SORT BY f, id)) GROUP BY k"
      })
  void keepsAnOrderThatWasMadeBeforeTheShuffle(String sql) {
    assertThat(Comparison.of(sql).compare().decisions())
        .anyMatch(made -> made.reason().equals(Optional.of(Reason.ORDER_RELIED_ON)));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, rank() OVER (PARTITION BY k ORDER BY t) FROM (SELECT * FROM facts SORT BY f)",
        "SELECT id, lag(v) OVER (PARTITION BY k ORDER BY ts, id) FROM (SELECT * FROM facts ORDER BY k, ts)"
      })
  void splitsSortedInputWhoseOrderCannotShow(String sql) {
    Comparison.of(sql).isRewritten(Technique.ORDER_RANGES);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        """
        SELECT x, y FROM (SELECT id, rank() OVER (ORDER BY f) AS x FROM facts)
          JOIN (SELECT id, rank() OVER (ORDER BY ts) AS y FROM facts) USING (id) ORDER BY id""",
        """
        SELECT n + rank() OVER (PARTITION BY k ORDER BY id)
        FROM (SELECT id, k, rank() OVER (ORDER BY f) AS n FROM facts) ORDER BY k, id""",
        """
        SELECT max(concat(s, n)) FROM (SELECT t, s, rank() OVER (ORDER BY id) AS n FROM facts)
        GROUP BY t ORDER BY t"""
      })
  void keepsADroppedOrderByWhoseKeyIsNotSelected(String sql) {
    Comparison.of(sql).inOrder().isDeclined(Reason.ORDER_RELIED_ON);
  }

  @Test
  void leavesARepartitionAboveAnExpressionThatReadsPartitionNumbers() {
    Comparison.of(
            "SELECT /*+ REPARTITION(3, k) */ * FROM (SELECT k, spark_partition_id() >= 0 FROM facts JOIN dims USING (k))")
        .isDeclined(Reason.LAYOUT_RELIED_ON);
  }

  @Test
  void leavesARepartitionWhosePartitionNumbersAreRead() {
    Comparison.of(
            """
        SELECT p, sum(n)
        FROM (SELECT n, spark_partition_id() AS p
              FROM (SELECT rank() OVER (PARTITION BY k ORDER BY id) AS n
                    FROM (SELECT /*+ REPARTITION(3, k) */ * FROM facts)))
        GROUP BY p""")
        .isDeclined(Reason.LAYOUT_RELIED_ON);
  }

  @Test
  void keepsADroppedOrderByUnderAnotherSort() {
    Comparison comparison =
        Comparison.of(
                """
        SELECT x, monotonically_increasing_id() AS n
        FROM (SELECT x FROM (SELECT id, rank() OVER (ORDER BY f) AS x FROM facts)
                JOIN (SELECT id FROM (SELECT id, rank() OVER (ORDER BY ts) AS y FROM facts) WHERE y % 9 > 0)
                USING (id) ORDER BY id)
        SORT BY x""")
            .isDeclined(Reason.ORDER_RELIED_ON);
    assertThat(comparison.plan()).contains("Sort [x");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, r, monotonically_increasing_id() FROM (%s)",
        "SELECT /*+ COALESCE(2) */ * FROM (%s)",
        "SELECT * FROM (%s) OFFSET 200"
      })
  void readsOrderedPiecesAsOnePartitionWhereThatShows(String outer) {
    Comparison comparison =
        Comparison.of(outer.formatted(ORDERED)).inOrder().isRewritten(Technique.ORDER_RANGES);
    assertThat(comparison.plan()).contains("ChainPieces");
  }

  @Test
  void leavesThePartitionsThatRandomSplitSamples() {
    Comparison.of(
            session ->
                session.sql("SELECT id, w FROM facts JOIN dims USING (k)")
                    .randomSplit(new double[] {1, 1}, 7)[0])
        .isDeclined(Reason.ORDER_RELIED_ON);
  }

  @Test
  void doesNotReuseASplitStageForATwinThatAskedForItsLayout() {
    String partitionsOfAKey =
        """
        SELECT %d AS twin, size(collect_set(p)) AS n
        FROM (SELECT k, spark_partition_id() AS p FROM (SELECT k FROM facts JOIN dims USING (k) %s))
        GROUP BY k + 1""";
    Comparison.of(
            "SELECT max(IF(twin = 1, n, 0)), min(sign(n)) FROM (%s UNION ALL %s)"
                .formatted(
                    partitionsOfAKey.formatted(0, ""),
                    partitionsOfAKey.formatted(1, "DISTRIBUTE BY k")))
        .isRewritten(Technique.MAP_RANGES);
  }

  @Test
  void runsTwinStagesOfAUsersCodeOnce() {
    MapFunction<Row, String> newId = row -> UUID.randomUUID().toString();
    Comparison.of(
            session -> {
              Dataset<String> ids =
                  session
                      .sql("SELECT id FROM facts JOIN dims USING (k)")
                      .map(newId, Encoders.STRING());
              return ids.as("a").join(ids.as("b"), "value").groupBy().count();
            })
        .isRewritten(Technique.REPLICATED_SIDE);
  }

  @Test
  void splitsARepartitionThatOnlyAStatelessGeneratorSees() {
    Comparison.of(
            """
        SELECT a, max(n)
        FROM (SELECT s, rank() OVER (PARTITION BY k ORDER BY id) AS n
              FROM (SELECT /*+ REPARTITION(k) */ * FROM facts))
        LATERAL VIEW json_tuple(s, 'a') j AS a GROUP BY a""")
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void leavesAPlanThatWasMadeWhileUnskewWasOff() {
    Comparison.of(
            session -> {
              Dataset<Row> query =
                  session.sql("SELECT id, k FROM facts JOIN dims USING (k) DISTRIBUTE BY k");
              Sessions.with(
                  session,
                  Map.of("spark.unskew.enabled", "false"),
                  query.queryExecution()::executedPlan);
              return query;
            })
        .isDeclined(Reason.DISABLED);
  }
}
