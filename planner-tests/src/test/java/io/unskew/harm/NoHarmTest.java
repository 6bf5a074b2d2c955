package io.unskew.harm;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Decision;
import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.Growth;
import io.unskew.testing.LongSuite;
import io.unskew.testing.MisleadingSample;
import io.unskew.testing.Sessions;
import io.unskew.testing.Trial;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Plans and data on which a careless rewrite costs far more than plain Spark. */
@LongSuite
class NoHarmTest {
  private static String rows(int count) {
    return "(SELECT IF(id %% 4 > 0, 2, id) AS k, id AS ts, id * 7919 %% 10000019 AS at, id %% 977 AS v FROM range(0, %d, 1, 8))"
        .formatted(count);
  }

  private static Growth.Run assertNoHarm(int rows, String sql) {
    return Growth.assertNoHarm(
        size -> sql.replace("$T", rows(rows * size)), Map.of(), MisleadingSample.HONEST);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, ts, b, IF(v = %d, v + 1, v) AS v FROM (%s)",
        "SELECT k, ts, b, v + %d + lag(v) OVER (PARTITION BY k ORDER BY v, ts) AS v FROM (%s)"
      })
  void planningGrowsWithThePlan(String step) {
    IntFunction<String> query =
        size -> {
          String sql = "SELECT *, lag(v) OVER (PARTITION BY k ORDER BY ts) AS b FROM " + rows(100);
          for (int i = 0; i < 10 * size; i++) {
            sql = step.formatted(i, sql);
          }
          return "SELECT *, row_number() OVER (PARTITION BY k ORDER BY v, ts) FROM (" + sql + ")";
        };
    Map<String, String> settings =
        Map.of("spark.sql.ansi.enabled", "false", "spark.sql.codegen.wholeStage", "false");
    assertThat(Growth.assertNoHarm(query, settings, MisleadingSample.HONEST).planning())
        .isPositive();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"regexp_extract(name, '[0-9]+', 0)", "sha2(name, 256)", "to_json(array(name))"})
  void samplesNothingCostly(String order) {
    String sql =
        "SELECT id, rank() OVER (PARTITION BY k ORDER BY %s) FROM facts JOIN dims USING (k)";
    String plan = Comparison.of(sql.formatted(order)).isRewritten(Technique.ORDER_RANGES).plan();
    assertThat(plan.lines().filter(line -> line.contains("KeySample")))
        .hasSize(2)
        .noneMatch(line -> line.contains("name"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"SEMI", "ANTI"})
  void anEarlyExitComparesSparksPairs(String type) {
    String sql =
        "SELECT * FROM %1$s a %2$s JOIN %1$s b ON a.k = b.k AND pair(a.ts, b.ts) AND b.ts < a.ts";
    Growth.Run run =
        Growth.assertNoHarm(
            size -> sql.formatted(rows(10_000 * size), type),
            Map.of("spark.unskew.force", "true"),
            MisleadingSample.HONEST);
    assertThat(run.isRewritten()).as("%s", run).isTrue();
    // One pair a row, and the whole key for its first row.
    assertThat(run.pairs()).isEqualTo(30_000 + 22_500 - 1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "lag(IF(ts = 5, v, NULL)) IGNORE NULLS OVER (PARTITION BY k ORDER BY at)",
        "lag(v, 100000) OVER (PARTITION BY k ORDER BY at)",
        "percentile(ts, 0.5) OVER (PARTITION BY k ORDER BY at DIV 4000000)"
      })
  void aWindowCarriesAndBorrowsLittle(String function) {
    assertThat(assertNoHarm(400_000, "SELECT *, " + function + " FROM $T").isRewritten()).isTrue();
  }

  @Test
  void hashesNoSideThatOnlyLooksSmall() {
    // 24 MB in one partition, which compress to almost nothing and have no key in common.
    String side =
        "(SELECT id AS k, repeat('x', 24000) AS pad FROM range(0, 3000, 1, 2) WHERE pmod(hash(id), 3) = pmod(hash(7L), 3))";
    String plan =
        Comparison.of(
                "SELECT f.id, length(nvl(pad, s)) FROM facts f LEFT JOIN " + side + " USING (k)")
            .isRewritten()
            .plan();
    assertThat(plan)
        .containsPattern("Join\\(skew=true\\) \\[k#")
        .doesNotContainPattern("skew=true\\) \\[k#.*BuildRight");
  }

  @Test
  void mergesASliceWhoseMapTasksRepeatTheSameValues() {
    Comparison.of(
            "SELECT size(collect_set(x)), length(mode(x)) FROM (SELECT lpad(least(id % 50, 48), 100000, '0') AS x FROM range(0, 600, 1, 12))")
        .with("spark.unskew.forcedSplits", 2)
        .isRewritten(Technique.VALUE_HASH);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"PARTITION BY k ORDER BY ts", "PARTITION BY k ORDER BY ts DESC", "ORDER BY 'x'"})
  void leavesASmallWindowWhoseRowsArriveSorted(String window) {
    Growth.Run run = assertNoHarm(400_000, "SELECT *, row_number() OVER (" + window + ") FROM $T");
    assertThat(run.decisions())
        .anyMatch(made -> made.reason().equals(Optional.of(Reason.NOT_WORTHWHILE)));
  }

  @Test
  void doesNotHashGroupsWhoseNumberIsOnlyEstimated() {
    Comparison comparison =
        Comparison.of(
                """
                SELECT * FROM facts LEFT JOIN
                  (SELECT k, e, count(*) FROM (SELECT /*+ REPARTITION(k) */ * FROM dims)
                   LATERAL VIEW explode(sequence(0, w + 20)) AS e GROUP BY k, e) USING (k)\
                """)
            .isRewritten(Technique.MAP_RANGES);
    assertThat(comparison.plan())
        .doesNotContainPattern("ShuffledHashJoin.*(Inner|LeftOuter), BuildRight");
  }

  @Test
  void leavesTheSortOfAWriteThatIsPartitionedByItsHotKey(@TempDir Path folder) {
    String rows =
        "SELECT /*+ REPARTITION(k) */ IF(id % 9 > 0, 'hot', string(id % 5)) AS k, id FROM range(0, 1000000, 1, 8)";
    Trial write =
        Trial.run(
            Sessions.unskew(),
            Map.of("spark.unskew.force", "false"),
            session -> {
              session
                  .sql(rows)
                  .write()
                  .mode("overwrite")
                  .partitionBy("k")
                  .parquet(folder.toString());
              return session.emptyDataFrame();
            });
    assertThat(write.decisions()).isNotEmpty().noneMatch(Decision::isApplied);
  }
}
