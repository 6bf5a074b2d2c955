package io.unskew.layout;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.Sessions;
import java.util.Map;
import java.util.UUID;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

/** Queries that can see which rows share a partition. */
class PartitionLayoutTest {
  @Test
  void restoresARepartitionAboveAnExpressionThatReadsPartitionNumbers() {
    Comparison.of(
            "SELECT /*+ REPARTITION(3, k) */ * FROM (SELECT k, spark_partition_id() >= 0 FROM facts JOIN dims USING (k))")
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  @Test
  void restoresARepartitionWhosePartitionNumbersAreRead() {
    Comparison.of(
            """
            SELECT p, sum(n)
            FROM (SELECT n, spark_partition_id() AS p
                  FROM (SELECT rank() OVER (PARTITION BY k ORDER BY id) AS n
                        FROM (SELECT /*+ REPARTITION(3, k) */ * FROM facts)))
            GROUP BY p\
            """)
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  @Test
  void leavesThePartitionsThatRandomSplitSamples() {
    Comparison.of(session ->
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
        GROUP BY k + 1\
        """;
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
            LATERAL VIEW json_tuple(s, 'a') j AS a GROUP BY a\
            """)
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
