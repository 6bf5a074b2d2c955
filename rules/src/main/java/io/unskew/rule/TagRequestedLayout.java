package io.unskew.rule;

import io.unskew.analysis.DownstreamNeeds;
import io.unskew.analysis.PlanTags;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;

/**
 * Marks the rows that the query itself repartitions or sorts. It runs straight after the planner,
 * because Spark then deletes the repartition in {@code join(k).repartition(k)}, and the sort of a
 * write, when the join's own layout will do.
 */
public final class TagRequestedLayout extends GuardedRule {
  public TagRequestedLayout(SparkSession session) {
    super(session);
  }

  @Override
  SparkPlan rewrite(SparkPlan plan) {
    mark(plan, false, false);
    markExamined(plan);
    return plan;
  }

  private static void markExamined(SparkPlan node) {
    // A finished stage is shared with the earlier plan, which may not have been examined.
    PlanTags.EXAMINED.set(node, node.children().nonEmpty());
    Plans.children(node).forEach(TagRequestedLayout::markExamined);
  }

  // Marks go on every node down to the source of the layout, since Spark may delete any of them.
  private static void mark(SparkPlan node, boolean repartitioned, boolean sorted) {
    // A finished stage keeps the sorts that Spark added; those have no logical plan of their own.
    boolean isSort =
        node instanceof SortExec && node.getTagValue(SparkPlan.LOGICAL_PLAN_TAG()).isDefined();
    PlanTags.REPARTITIONED.set(node, repartitioned);
    PlanTags.SORTED.set(node, sorted || isSort);
    if (isSort) {
      PlanTags.AT_SORT.set(node, true);
      PlanTags.AT_SORT.set(node.children().head(), true);
      PlanTags.UNDER_ORDER_BY.set(node.children().head(), ((SortExec) node).global());
    }
    boolean makesLayout =
        node instanceof Exchange || Plans.isShuffledJoin(node) || Aggregates.isKnown(node);
    boolean repartitions = node instanceof ShuffleExchangeLike e && Plans.isRepartition(e);
    boolean replacesColumns =
        DownstreamNeeds.isOpaque(node) && node.outputSet().intersect(node.inputSet()).isEmpty();
    boolean passesLayout = !makesLayout && !replacesColumns;
    for (SparkPlan child : Plans.children(node)) {
      mark(
          child,
          repartitions || (repartitioned && passesLayout),
          !makesLayout && (sorted || isSort));
    }
  }
}
