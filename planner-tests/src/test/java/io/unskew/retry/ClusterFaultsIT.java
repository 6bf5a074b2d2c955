package io.unskew.retry;

import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.unskew.decision.Decision;
import io.unskew.report.DecisionLog;
import io.unskew.retry.FaultInjector.Fault;
import io.unskew.testing.Cluster;
import io.unskew.testing.Effort;
import io.unskew.testing.Eventually;
import io.unskew.testing.LongSuite;
import io.unskew.testing.Tally;
import io.unskew.testing.TestTables;
import io.unskew.testing.Trial;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Injects each kind of fault into each stage of each rewrite, on real executor processes. */
@Timeout(3600)
@LongSuite
class ClusterFaultsIT {
  private static final Map<String, String> QUERIES =
      new TreeMap<>(
          Map.of(
              "full outer join",
                  "SELECT a.id, b.id FROM facts a FULL JOIN facts b ON a.k = b.k AND a.v > b.v + 80",
              "distinct after a join",
                  "SELECT k, count(DISTINCT v), sum(w) FROM facts JOIN dims USING (k) GROUP BY k",
              "percentile, mode and set",
                  "SELECT k, median(v), mode(t, true), size(collect_set(v)) FROM facts GROUP BY k",
              "running window",
                  "SELECT id, sum(f) OVER w, lag(v, 3) OVER w FROM facts WINDOW w AS (PARTITION BY k ORDER BY t, id)",
              "range frame with ties",
                  "SELECT id, sum(v) OVER (PARTITION BY k ORDER BY t RANGE 2 PRECEDING) FROM facts",
              "whole-partition window", "SELECT id, sum(v) OVER (PARTITION BY k) FROM facts",
              "input that never repeats",
                  """
                  SELECT id, noise < 1, rank() OVER (PARTITION BY k ORDER BY t)
                  FROM (SELECT *, noise() AS noise FROM facts WHERE id < 60)\
                  """));

  private static final Tally TALLY = new Tally("faults");
  private static final AtomicInteger UNFINISHED_TASKS = new AtomicInteger();
  private static Cluster cluster;

  @BeforeAll
  static void start() throws IOException {
    cluster =
        new Cluster(
            Map.of(
                "spark.plugins", FaultInjector.class.getName(),
                "spark.unskew.forcedSplits", "3",
                "spark.speculation", "true",
                "spark.speculation.quantile", "0.1",
                "spark.speculation.efficiency.enabled", "false",
                "spark.speculation.minTaskRuntime", "1500ms",
                "spark.speculation.task.duration.threshold", "1500ms"));
    SparkSession session = cluster.session();
    TestTables.create(session);
    UDF0<Double> noise = () -> ThreadLocalRandom.current().nextDouble();
    session.udf().register("noise", udf(noise, DataTypes.DoubleType).asNondeterministic());
    session
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd end) {
                UNFINISHED_TASKS.addAndGet(end.taskInfo().successful() ? 0 : 1);
              }
            });
  }

  @AfterAll
  static void stop() {
    TALLY.print();
    cluster.close();
  }

  static List<String> queries() {
    return Effort.chosen() == Effort.QUICK
        ? List.of("running window")
        : Effort.selected(QUERIES.keySet());
  }

  @ParameterizedTest
  @MethodSource("queries")
  void losesAndDoublesNoRow(String name) {
    String sql = QUERIES.get(name);
    List<String> expected =
        Trial.run(cluster.session(), Map.of("spark.unskew.enabled", "false"), sql).sortedRows();
    Set<Integer> stages = Collections.synchronizedSet(new HashSet<>());
    assertThat(
            run(
                sql,
                stage -> {
                  stages.add(stage);
                  return Fault.NONE;
                }))
        .isNotEmpty()
        .isEqualTo(expected);

    List<Fault> faults =
        List.of(
            Fault.SHUFFLE_FILES_VANISH,
            Fault.TASK_FAILS_AFTER_ITS_WORK,
            Fault.TASK_STALLS,
            Fault.EXECUTOR_DIES);
    for (int phase = 0; phase < stages.size(); phase++) {
      // Short of the full size, each stage gets one kind of fault.
      for (Fault fault :
          Effort.chosen() == Effort.FULL
              ? faults
              : List.of(faults.get((phase + name.length()) % faults.size()))) {
        int unfinished = UNFINISHED_TASKS.get();
        assertThat(run(sql, FaultInjector.once(phase, () -> fault)))
            .as("%s in stage %d", fault, phase)
            .isEqualTo(expected);
        Eventually.holds(
            "the fault has ended a task",
            () -> UNFINISHED_TASKS.get() > unfinished || fault == Fault.SHUFFLE_FILES_VANISH);
        // Files that no task reads any more can vanish unnoticed.
        TALLY.add(UNFINISHED_TASKS.get() > unfinished ? fault.name() : "unnoticed");
      }
      if (Effort.chosen() == Effort.FULL || phase == 0) {
        assertCancels(sql, phase);
      }
    }
  }

  private static void assertCancels(String sql, int phase) {
    SparkContext context = cluster.session().sparkContext();
    context.setJobGroup("doomed", "to be cancelled", true);
    Supplier<Fault> cancel =
        () -> {
          context.cancelJobGroup("doomed");
          return Fault.TASK_STALLS;
        };
    assertThatThrownBy(() -> run(sql, FaultInjector.once(phase, cancel)))
        .hasMessageContaining("cancelled");
    context.clearJobGroup();
    Eventually.holds(
        "no job or task is left",
        () ->
            context.statusTracker().getActiveJobIds().length == 0
                && Arrays.stream(context.statusTracker().getExecutorInfos())
                    .allMatch(executor -> executor.numRunningTasks() == 0));
    TALLY.add("CANCELLED");
  }

  private static List<String> run(String sql, IntFunction<Fault> faults) {
    cluster.awaitExecutors();
    DecisionLog log = DecisionLog.of(cluster.session());
    log.clear();
    // This runs Spark's own map stages, and leaves those of the rewrite to the job below.
    JavaRDD<Row> rows = cluster.session().sql(sql).javaRDD();
    assertThat(log.recent()).anyMatch(Decision::isApplied);
    FaultInjector.plan = faults;
    try {
      return rows.collect().stream().map(Trial::text).sorted().toList();
    } finally {
      FaultInjector.plan = stage -> Fault.NONE;
    }
  }
}
