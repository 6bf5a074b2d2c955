package io.unskew.split;

import io.unskew.config.Settings;
import io.unskew.decision.CostModel;
import io.unskew.decision.Decision;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.stats.Load;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.execution.SparkPlan;

/** What the steps share while they build one parallel plan, and what they report about it. */
public final class Split {
  private static final int MAX_TASKS = 16_384;

  private final SparkPlan region;
  private final List<ShuffleInput> inputs;
  private final CostModel model;
  private final int slots;
  private final boolean mayHash;
  private final int[] hot;
  private final Set<Technique> techniques = EnumSet.noneOf(Technique.class);
  private Declined whyUndivided = new Declined(Reason.INDIVISIBLE, "");
  private int mostPieces;
  private int addedStages;
  private int sharedPlans;
  private double serialNanos;

  public Split(
      SparkPlan region, List<ShuffleInput> inputs, CostModel model, int slots, boolean mayHash) {
    this.mayHash = mayHash;
    this.region = region;
    this.inputs = inputs;
    this.model = model;
    this.slots = slots;
    this.hot = model.hotPartitions();
    this.mostPieces = hot.length;
  }

  public SparkPlan region() {
    return region;
  }

  public List<ShuffleInput> inputs() {
    return inputs;
  }

  public CostModel model() {
    return model;
  }

  /** A join frees its hash table only when the task ends, so a task must not run many pieces. */
  public boolean mayHash() {
    return mayHash;
  }

  public boolean isForced() {
    return model.isForced();
  }

  public int slots() {
    return slots;
  }

  public int hotCount() {
    return hot.length;
  }

  /** The shuffle partition that is the n-th hot one. */
  public int partition(int hotIndex) {
    return hot[hotIndex];
  }

  /** One number for each hot partition. */
  public int[] each(IntUnaryOperator ofHotIndex) {
    return IntStream.range(0, hot.length).map(ofHotIndex).toArray();
  }

  /** Asks for each hot partition in one piece. */
  public int[] whole() {
    return each(unused -> 1);
  }

  public int[] piecesFor(Load load) {
    return model.piecesFor(load);
  }

  public double largestOfHot(double[] byPartition) {
    return Arrays.stream(hot).mapToDouble(p -> byPartition[p]).max().orElse(0);
  }

  public void requireOn(ConfigEntry<Object> setting) {
    if (!Settings.of(region.conf()).isOn(setting)) {
      throw new Declined(Reason.DISABLED, setting.key());
    }
  }

  /** Records that the hot rows were really divided, by this technique, into these pieces. */
  public void used(Technique technique, int[] pieces) {
    long tasks = Arrays.stream(pieces).asLongStream().sum();
    if (tasks > MAX_TASKS) {
      throw new Declined(Reason.TOO_MANY_TASKS, tasks + " tasks");
    }
    techniques.add(technique);
    mostPieces = Math.max(mostPieces, (int) tasks);
  }

  /** The reason to give if, in the end, no step has divided anything. */
  public void leftUndivided(Declined why) {
    whyUndivided = why;
  }

  public void addedStages(int stages) {
    addedStages += stages;
  }

  /** Records work on the hot rows that stays in one task. */
  public void leftSerial(double nanos) {
    serialNanos += nanos;
  }

  int nextSharedNumber() {
    return ++sharedPlans;
  }

  public double savedNanos() {
    return model.savedNanos(mostPieces, addedStages, serialNanos);
  }

  /** What the steps have built. */
  public Decision.Remedy remedy() {
    if (techniques.isEmpty()) {
      throw whyUndivided;
    }
    long savedMillis = Math.max(0, Math.round(savedNanos() / 1e6));
    return new Decision.Remedy(Set.copyOf(techniques), mostPieces, savedMillis);
  }
}
