package io.unskew.plan;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.decision.CostModel;
import io.unskew.decision.Decision;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.decision.Skew;
import io.unskew.decision.Slots;
import io.unskew.exec.UnskewExec;
import io.unskew.join.HashChoice;
import io.unskew.split.Marks;
import io.unskew.split.RowOrder;
import io.unskew.split.ShuffleInput;
import io.unskew.split.Split;
import io.unskew.split.Spread;
import io.unskew.split.Step;
import io.unskew.split.TieOrder;
import io.unskew.stats.Load;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SparkPlan;

/** Decides about one region: enabled, hot, divisible, worthwhile. */
final class SplitRegion {
  /** The plan to run in the region's place, and why. */
  record Outcome(SparkPlan plan, Decision decision) {}

  /**
   * An operator that takes longer than this for each row is comparing pairs or adding up frames.
   */
  private static final double MAX_LINEAR_NANOS_PER_ROW = 2000;

  private SplitRegion() {}

  static Outcome apply(Region region, Consumers consumers) {
    SparkPlan root = region.root();
    Decision.Subject subject = Findings.subject(root, KeyNames.of(region.inputs().get(0)));
    Skew skew = Skew.UNKNOWN;
    Decision.Remedy remedy = Decision.Remedy.NONE;
    Settings settings = Settings.of(root.conf());
    try {
      if (!region.inputs().stream().allMatch(ShuffleInput::isSparksOwn)) {
        throw new Declined(Reason.UNSUPPORTED_SHUFFLE, "a columnar engine runs this stage");
      }
      Step steps = region.steps();
      int slots =
          Math.min(
              Slots.of(root.sparkContext(), region.partitions()),
              consumers.sharedTasks().orElse(Integer.MAX_VALUE));
      int forcedSplits =
          settings.isOn(Settings.FORCE) ? (int) settings.get(Settings.FORCED_SPLITS) : 0;
      CostModel model =
          new CostModel(steps.load(), StockTasks.perPartition(region), slots, forcedSplits);
      skew = Findings.skew(region, model);
      if (skew.hotPartitions() == 0) {
        throw new Declined(Reason.NO_SKEW, "");
      }
      if (!model.isWorthwhile(model.mostSavedNanos())) {
        throw new Declined(Reason.NOT_WORTHWHILE, "");
      }
      consumers.requireFreedom(root);
      StockTasks tasks = new StockTasks(region);

      requireUnlimited(region, steps.load(), model, consumers.limit());
      // A join frees its hash table only when the task ends, so a task must not run many pieces.
      double hashBytes = consumers.sharedTasks().isEmpty() ? HashChoice.limit(root) : 0;
      TieOrder ties = new TieOrder(root, region.inputs(), consumers.picksByOrder());
      Split split = new Split(root, region.inputs(), model, slots, hashBytes, ties);
      List<SortOrder> ordering = consumers.wantOrderOf(root) ? RowOrder.of(root) : List.of();
      Spread hot =
          consumers.inOrder(
              split, steps.split(split, split.piecesFor(steps.load())), ordering, region);
      LimitAbove limit = consumers.limit();
      if (limit.skipsTasks()
          && !limit.asksDirectly()
          && split.hasStages()
          && region.partitions() > 1) {
        throw new Declined(Reason.LIMITED, "");
      }
      StockTasks.Branches branches =
          consumers.becomesRdd()
              ? tasks.restored(split, steps.load(), hot, ordering)
              : tasks.replaceHot(split, steps.load(), hot, ordering, limit);
      remedy = split.remedy();
      if (!split.isWorthwhile()) {
        throw new Declined(Reason.NOT_WORTHWHILE, "");
      }
      if (!sameColumns(hot.output(), Plans.output(root))) {
        throw new IllegalStateException(
            "The parallel plan has other columns than " + root.nodeName());
      }
      if (settings.isOn(Settings.DRY_RUN)) {
        throw new Declined(Reason.DRY_RUN, "");
      }
      Marks.SEEN_BY_USER_CODE.set(root, consumers.layout() == Consumers.Layout.USER_CODE);
      Decision decision = new Decision(subject, skew, remedy, null);
      return new Outcome(
          new UnskewExec(root, branches.plans(), branches.tasks(), ordering, decision), decision);
    } catch (Declined why) {
      return new Outcome(root, new Decision(subject, skew, remedy, why));
    }
  }

  /**
   * Pairs and frames are worked through as rows are asked for, so Spark may stop long before their
   * end. Pieces that have no row to return, or that run in an earlier stage, would not.
   */
  private static void requireUnlimited(
      Region region, Load load, CostModel model, LimitAbove limit) {
    if (limit.stopsEarly() && !Plans.exists(region.root(), Aggregates::isKnown)) {
      int operators = Math.max(1, Plans.count(region.root(), Plans::needsDistribution));
      for (int p : model.hotPartitions()) {
        double rows = region.inputs().stream().mapToDouble(input -> input.load().rows()[p]).sum();
        double reading =
            region.inputs().stream().mapToDouble(input -> input.load().stockNanos()[p]).sum();
        if (load.splitNanos()[p] - reading > MAX_LINEAR_NANOS_PER_ROW * rows * operators) {
          throw new Declined(Reason.LIMITED, "");
        }
      }
    }
  }

  private static boolean sameColumns(List<Attribute> actual, List<Attribute> expected) {
    return actual.stream()
        .map(Attribute::exprId)
        .toList()
        .equals(expected.stream().map(Attribute::exprId).toList());
  }
}
