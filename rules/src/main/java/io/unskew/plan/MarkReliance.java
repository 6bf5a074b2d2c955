package io.unskew.plan;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.split.Marks;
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
public final class MarkReliance extends GuardedRule {
  public MarkReliance(SparkSession session) {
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
    Marks.EXAMINED.set(node, node.children().nonEmpty());
    Plans.children(node).forEach(MarkReliance::markExamined);
  }

  // Marks go on every node down to the source of the layout, since Spark may delete any of them.
  private static void mark(SparkPlan node, boolean repartitioned, boolean sorted) {
    // A finished stage keeps the sorts that Spark added; those have no logical plan of their own.
    boolean isSort =
        node instanceof SortExec && node.getTagValue(SparkPlan.LOGICAL_PLAN_TAG()).isDefined();
    Marks.REPARTITIONED.set(node, repartitioned);
    Marks.SORTED.set(node, sorted || isSort);
    if (isSort) {
      Marks.AT_SORT.set(node, true);
      Marks.AT_SORT.set(node.children().head(), true);
      Marks.UNDER_ORDER_BY.set(node.children().head(), ((SortExec) node).global());
    }
    boolean makesLayout =
        node instanceof Exchange || Plans.isShuffledJoin(node) || Aggregates.isKnown(node);
    boolean repartitions = node instanceof ShuffleExchangeLike e && Plans.isRepartition(e);
    boolean replacesColumns =
        Consumers.isOpaque(node) && node.outputSet().intersect(node.inputSet()).isEmpty();
    boolean passesLayout = !makesLayout && !replacesColumns;
    for (SparkPlan child : Plans.children(node)) {
      mark(
          child,
          repartitions || (repartitioned && passesLayout),
          !makesLayout && (sorted || isSort));
    }
  }
}
