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
import java.util.IdentityHashMap;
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
  private final double hashBytes;
  private final TieOrder ties;
  private final IdentityHashMap<SparkPlan, Repeatability> repeatability = new IdentityHashMap<>();
  private final int[] hot;
  private final Set<Technique> techniques = EnumSet.noneOf(Technique.class);
  private Declined whyUndivided = new Declined(Reason.INDIVISIBLE, "");
  private int mostPieces;
  private int addedStages;
  private int sharedPlans;
  private double serialNanos;

  public Split(
      SparkPlan region,
      List<ShuffleInput> inputs,
      CostModel model,
      int slots,
      double hashBytes,
      TieOrder ties) {
    this.hashBytes = hashBytes;
    this.ties = ties;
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

  /** The most bytes of rows that a task may put in one hash table. */
  public double hashBytes() {
    return hashBytes;
  }

  public TieOrder ties() {
    return ties;
  }

  public Repeatability repeatability(SparkPlan node) {
    return Repeatability.of(node, repeatability);
  }

  /** A measured bound on the groups of a hot partition, for an operator with this many keys. */
  public double mostGroups(int keyCount) {
    return keyCount > ShuffleInput.keyCount(inputs)
        ? Double.POSITIVE_INFINITY
        : Arrays.stream(hot)
            .mapToDouble(p -> inputs.stream().mapToDouble(input -> input.mostKeys(p)).sum())
            .max()
            .orElse(0);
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

  public boolean hasStages() {
    return addedStages > 0;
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

  public boolean isWorthwhile() {
    return model.isWorthwhile(savedNanos())
        && model.paysForItsWork(mostPieces, addedStages, savedNanos());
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
