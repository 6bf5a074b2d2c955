package io.unskew.analysis;

import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;

/**
 * What the shuffles of a region can do for a parallel plan.
 *
 * @param readsMapRanges a task can read the rows that some map tasks wrote; not so under a columnar
 *     engine
 * @param keepsBlockOrder a block is read back in the order in which it was written
 * @param blockNanos what it costs a task to open one map task's block
 */
public record ShuffleOffer(boolean readsMapRanges, boolean keepsBlockOrder, double blockNanos) {
  private static final double SORT_SHUFFLE_BLOCK_NANOS = 50_000;

  @SuppressWarnings("deprecation") // From Spark 4.3; the earlier lines have no other way to ask.
  public static ShuffleOffer of(List<ShuffleInput> inputs) {
    return new ShuffleOffer(
        inputs.stream().allMatch(input -> input.stage().shuffle() instanceof ShuffleExchangeExec),
        SparkEnv.get().shuffleManager() instanceof SortShuffleManager
            // It hands the shuffles of rows to Spark's own.
            || SparkEnv.get()
                .shuffleManager()
                .getClass()
                .getSimpleName()
                .equals("CometShuffleManager"),
        SORT_SHUFFLE_BLOCK_NANOS);
  }

  public Optional<Refusal> checkBlockOrder() {
    return Refusal.when(
        !keepsBlockOrder, Reason.UNSUPPORTED_SHUFFLE, "the shuffle manager may reorder a block");
  }
}
