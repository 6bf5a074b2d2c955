package io.unskew.rewrite;

import io.unskew.analysis.Repeatability;
import io.unskew.analysis.ShuffleInput;
import io.unskew.analysis.TieOrder;
import io.unskew.config.Settings;
import io.unskew.cost.CostModel;
import io.unskew.cost.Estimate;
import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * What every rewrite of one region knows.
 *
 * @param hashBytes the most bytes of rows that a task may put in one hash table
 * @param mostPieces a cap on the pieces of each hot partition, by its index
 * @param repeatability works out each node once
 * @param sharedNumbers names the plans that several branches read
 */
public record RewriteContext(
    SparkPlan region,
    List<ShuffleInput> inputs,
    CostModel model,
    double hashBytes,
    IntUnaryOperator mostPieces,
    TieOrder ties,
    Function<SparkPlan, Repeatability> repeatability,
    IntSupplier sharedNumbers) {
  private static final int PIECES_IN_A_SHARED_TASK = 4;

  public Repeatability repeatability(SparkPlan node) {
    return repeatability.apply(node);
  }

  /** A measured bound on the groups of a hot partition, for an operator with this many keys. */
  public double mostGroups(int keyCount) {
    return keyCount > ShuffleInput.keyCount(inputs)
        ? Double.POSITIVE_INFINITY
        : Arrays.stream(model.hotPartitions())
            .mapToDouble(p -> inputs.stream().mapToDouble(input -> input.mostKeys(p)).sum())
            .max()
            .orElse(0);
  }

  public boolean isForced() {
    return model.isForced();
  }

  /** The shuffle partition that is the n-th hot one. */
  public int partition(int hotIndex) {
    return model.hotPartitions()[hotIndex];
  }

  /** One number for each hot partition. */
  public int[] each(IntUnaryOperator ofHotIndex) {
    return IntStream.range(0, model.hotPartitions().length).map(ofHotIndex).toArray();
  }

  /** Asks for each hot partition in one piece. */
  public int[] whole() {
    return each(unused -> 1);
  }

  public int[] piecesFor(Estimate estimate) {
    int[] deserved = model.piecesFor(estimate);
    return each(hot -> Math.min(deserved[hot], mostPieces.applyAsInt(hot)));
  }

  /**
   * For a plan whose pieces must fit into these tasks. It may make a few more, which then share
   * one.
   */
  public RewriteContext limitedTo(int[] tasks) {
    return new RewriteContext(
        region,
        inputs,
        model,
        hashBytes / PIECES_IN_A_SHARED_TASK,
        hot -> tasks[hot],
        ties,
        repeatability,
        sharedNumbers);
  }

  public double largestOfHot(double[] byPartition) {
    return Arrays.stream(model.hotPartitions()).mapToDouble(p -> byPartition[p]).max().orElse(0);
  }

  public Optional<Refusal> checkOn(ConfigEntry<Object> setting) {
    return Refusal.when(!Settings.of(region.conf()).isOn(setting), Reason.DISABLED, setting.key());
  }
}
