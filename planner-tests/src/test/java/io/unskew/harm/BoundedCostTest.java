package io.unskew.harm;

import static io.unskew.compat.Scala.list;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.compat.Plans;
import io.unskew.decision.Decision;
import io.unskew.exec.sample.KeySample;
import io.unskew.exec.sample.KeySampleExec;
import io.unskew.testing.Comparison;
import io.unskew.testing.Effort;
import io.unskew.testing.Eventually;
import io.unskew.testing.Jobs;
import io.unskew.testing.Sessions;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.junit.jupiter.api.Test;

/** What a rewrite keeps on the driver and on disk stays in proportion. */
class BoundedCostTest {
  private static final Map<String, String> CHEAP =
      Map.of(
          "spark.unskew.forcedSplits", "2",
          "spark.sql.codegen.wholeStage", "false");

  /** Each join is on another key, so it is a stage of its own that reads the one before. */
  private static long planLines(int joins) {
    String sql = "SELECT id, k FROM facts WHERE id < 40";
    for (int i = 0; i < joins; i++) {
      sql =
          "SELECT l.id, (l.id + r.id) %% 3 AS k FROM (%s) l LEFT JOIN range(0, %d, 1, 1) r ON l.k = r.id"
              .formatted(sql, 8 + i);
    }
    Comparison comparison = Comparison.of(sql);
    CHEAP.forEach(comparison::with);
    assertThat(comparison.compare().decisions()).filteredOn(Decision::isApplied).hasSize(joins);
    return comparison.plan().lines().count();
  }

  @Test
  void thePlanOfTenChainedRewritesGrowsLinearly() {
    assertThat(planLines(10)).isLessThan(7 * planLines(2));
  }

  @Test
  void keysOfAMegabyteStayOutOfTheSample() {
    Dataset<Row> ranks =
        Sessions.unskew()
            .sql(
                "SELECT count(*) OVER (PARTITION BY repeat(string(id % 2), 1048576)) FROM range(0, 12, 1, 3)");
    assertThat(ranks.collectAsList()).hasSize(12).containsOnly(RowFactory.create(6L));
    KeySample sample = sampleOf(ranks);
    assertThat(sample.rows()).hasSize(12).allMatch(sampled -> sampled.row().values() == null);
  }

  /** The nodes of a type in an executed plan, in all its stages. */
  static <T> Stream<T> find(SparkPlan plan, Class<T> type) {
    List<SparkPlan> below =
        plan instanceof AdaptiveSparkPlanExec adaptive
            ? List.of(adaptive.executedPlan())
            : plan instanceof QueryStageExec stage ? List.of(stage.plan()) : Plans.children(plan);
    return Stream.concat(
        Stream.of(plan).filter(type::isInstance).map(type::cast),
        below.stream().flatMap(child -> find(child, type)));
  }

  private static KeySample sampleOf(Dataset<Row> rows) {
    return find(rows.queryExecution().executedPlan(), KeySampleExec.class)
        .findFirst()
        .orElseThrow()
        .sample();
  }

  @Test
  void manyQueriesLeaveNoSampleShuffleOrBroadcastBehind() {
    Set<String> before = storedBlocks();
    List<WeakReference<KeySample>> samples = new ArrayList<>();
    for (int i = 0; i < Effort.pick(4, 50, 1000); i++) {
      String sql = i % 2 == 0 ? Jobs.WINDOW : Jobs.JOIN;
      samples.add(
          new WeakReference<>(
              Jobs.rewriting(s ->
                  Sessions.with(
                      s,
                      CHEAP,
                      () -> {
                        Dataset<Row> rows = s.sql(sql);
                        rows.collect();
                        return sampleOf(rows);
                      }))));
    }
    assertThat(before.containsAll(storedBlocks())).as("nothing was stored").isFalse();
    // Spark's threads and listeners hold on to the last plan that they saw.
    Sessions.plain().range(0, 8, 1, 8).count();
    Eventually.holds(
        "all is released",
        () -> {
          System.gc();
          return samples.stream().allMatch(sample -> sample.get() == null)
              && before.containsAll(storedBlocks());
        });
  }

  private static Set<String> storedBlocks() {
    return list(
            SparkEnv.get()
                .blockManager()
                .getMatchingBlockIds(
                    block -> block.isBroadcast() || block.name().startsWith("shuffle_")))
        .stream()
        .map(block -> block.name())
        .collect(Collectors.toSet());
  }
}
