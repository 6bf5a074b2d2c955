package io.unskew.harm;

import static io.unskew.harm.BoundedCostTest.find;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.cost.CostModel;
import io.unskew.exec.UnskewExec;
import io.unskew.exec.sample.ExactCounts;
import io.unskew.exec.sample.KeySampleExec;
import io.unskew.exec.sample.SampledRow;
import io.unskew.exec.sample.TaskSample;
import io.unskew.report.DecisionLog;
import io.unskew.rule.SplitHotPartitions;
import io.unskew.testing.Sessions;
import io.unskew.testing.TestTables;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.MapOutputStatistics;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Option;

/**
 * Plans a stage whose inputs are made to look like 100,000 map tasks of 20,000 partitions, with one
 * key in a fifth of the rows, and prints how long that takes. Nothing of that size runs.
 */
@EnabledIfSystemProperty(named = "unskew.proof", matches = "(?i)\\s*full\\s*")
@Tag("spark-4.1")
class PlanningAtScaleTest {
  private static final int MAPS = 100_000;
  private static final int PARTITIONS = 20_000;
  private static final int BLOCK_BYTES = 1000;
  private static final int ROW_BYTES = 32;
  private static final int SAMPLES_PER_TASK = 16;
  private static final int RUNS = 31;

  private final SplittableRandom random = new SplittableRandom(1);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, w FROM facts JOIN dims USING (k)",
        "SELECT k, sum(v) OVER (PARTITION BY k ORDER BY id) FROM facts"
      })
  void splitsTheHotKey(String sql) {
    SparkSession session = Sessions.unskew().newSession();
    SparkSession.setActiveSession(session);
    TestTables.create(session);
    session.conf().set("spark.sql.shuffle.partitions", PARTITIONS);
    Dataset<Row> tiny = session.sql(sql);
    tiny.collect();
    SparkPlan stage =
        uncoalesced(
            find(tiny.queryExecution().executedPlan(), UnskewExec.class)
                .findFirst()
                .orElseThrow()
                .original());
    List<ShuffleQueryStageExec> inputs = find(stage, ShuffleQueryStageExec.class).toList();
    inputs.forEach(input -> inflate(input, input == inputs.get(0) ? 0.2 : 0));
    session.conf().set("spark.unskew.force", false);

    double[] millis = new double[RUNS];
    for (int run = 0; run < RUNS; run++) {
      // One more task makes each sample forget what it had worked out.
      TaskSample late = new TaskSample(2 * MAPS + run, 0, new ExactCounts(0, 0, 0));
      find(stage, KeySampleExec.class).forEach(sampler -> sampler.sample().add(late));
      long start = System.nanoTime();
      SparkPlan planned = new SplitHotPartitions(session).apply(stage);
      millis[run] = (System.nanoTime() - start) / 1e6;
      assertThat(planned)
          .as("given %s", DecisionLog.of(session).recent())
          .isInstanceOf(UnskewExec.class);
    }
    System.out.printf(
        "planning: first %.0f ms, median %.0f ms, for %s%n",
        millis[0], CostModel.median(millis), sql);
  }

  private static SparkPlan uncoalesced(SparkPlan plan) {
    return plan instanceof AQEShuffleReadExec read
        ? read.child()
        : plan.mapChildren(PlanningAtScaleTest::uncoalesced);
  }

  private void inflate(ShuffleQueryStageExec input, double hotShare) {
    long[] blocks = new long[PARTITIONS];
    Arrays.fill(blocks, BLOCK_BYTES);
    int shuffle = input.mapStats().get().shuffleId();
    MapOutputTrackerMaster tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
    tracker.unregisterShuffle(shuffle);
    tracker.registerShuffle(shuffle, MAPS, PARTITIONS);
    // Called by name, since the lines before 4.1 have no checksum to give.
    MapStatus status =
        (MapStatus)
            Failable.get(() ->
                MethodUtils.invokeMethod(
                    MapStatus$.MODULE$,
                    "apply",
                    SparkEnv.get().blockManager().blockManagerId(),
                    blocks,
                    0L,
                    0L));
    IntStream.range(0, MAPS).forEach(map -> tracker.registerMapOutput(shuffle, map, status));
    Arrays.fill(blocks, (long) BLOCK_BYTES * MAPS);
    input.resultOption().set(Option.apply(new MapOutputStatistics(shuffle, blocks)));

    long taskBytes = (long) BLOCK_BYTES * PARTITIONS;
    SparkPlan exchange = (SparkPlan) input.shuffle();
    exchange.longMetric("dataSize").set(taskBytes * MAPS);
    exchange.longMetric("shuffleRecordsWritten").set(taskBytes * MAPS / ROW_BYTES);
    KeySampleExec sampler = find(input, KeySampleExec.class).findFirst().orElseThrow();
    double threshold = (double) SAMPLES_PER_TASK / taskBytes;
    for (int map = 0; map < MAPS; map++) {
      TaskSample task = new TaskSample(MAPS + map, threshold, new ExactCounts(0, 0, 0));
      for (int i = 0; i < SAMPLES_PER_TASK; i++) {
        long key = random.nextDouble() < hotShare ? 7 : random.nextLong();
        task.add(row(key, sampler.columns().size(), threshold), SAMPLES_PER_TASK);
      }
      sampler.sample().add(task);
    }
  }

  private SampledRow row(long key, int columns, double threshold) {
    UnsafeRow values = UnsafeRow.createFromByteArray(Long.BYTES * (1 + columns), columns);
    values.setLong(columns - 1, random.nextLong());
    values.setLong(0, key);
    return new SampledRow(
        random.nextDouble(threshold),
        Murmur3_x86_32.hashLong(key, 42),
        false,
        ROW_BYTES,
        values.getBytes());
  }
}
