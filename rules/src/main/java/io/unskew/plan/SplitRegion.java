package io.unskew.plan;

import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.decision.CostModel;
import io.unskew.decision.Decision;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.decision.Skew;
import io.unskew.decision.Slots;
import io.unskew.split.Marks;
import io.unskew.split.RowOrder;
import io.unskew.split.ShuffleInput;
import io.unskew.split.Split;
import io.unskew.split.Spread;
import io.unskew.split.Step;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SparkPlan;

/** Decides about one region: enabled, hot, divisible, worthwhile. */
final class SplitRegion {
  /** The plan to run in the region's place, and why. */
  record Outcome(SparkPlan plan, Decision decision) {}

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

      Split split =
          new Split(root, region.inputs(), model, slots, consumers.sharedTasks().isEmpty());
      List<SortOrder> ordering = consumers.wantOrderOf(root) ? RowOrder.of(root) : List.of();
      Spread hot =
          consumers.inOrder(steps.split(split, split.piecesFor(steps.load())), ordering, region);
      remedy = split.remedy();
      if (!model.isWorthwhile(split.savedNanos())) {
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
      return new Outcome(tasks.replaceHot(split, steps.load(), hot, ordering, decision), decision);
    } catch (Declined why) {
      return new Outcome(root, new Decision(subject, skew, remedy, why));
    }
  }

  private static boolean sameColumns(List<Attribute> actual, List<Attribute> expected) {
    return actual.stream()
        .map(Attribute::exprId)
        .toList()
        .equals(expected.stream().map(Attribute::exprId).toList());
  }
}
