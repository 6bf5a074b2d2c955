package io.unskew.analysis;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.Plans;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MonotonicallyIncreasingID;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.expressions.SortArray;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Collect;
import org.apache.spark.sql.execution.CollectTailExec;
import org.apache.spark.sql.execution.LimitExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.window.WindowExec;

/** Which operators show the order of their input in their results. */
public final class OrderSensitivity {
  private OrderSensitivity() {}

  /** Whether a window function's result is the same however ties in its ORDER BY are broken. */
  public static boolean ignoresTies(WindowExpression window) {
    return FunctionTraits.of(Frames.function(window)).ignoresOrder()
        && (!(window.windowFunction() instanceof AggregateExpression)
            || Frames.isRange(window)
            || Frames.isWholePartition(window));
  }

  /** An aggregate's functions, without the lists and sets that its results only count or sort. */
  public static List<AggregateFunction> orderShowing(BaseAggregateExec aggregate) {
    List<Expression> results = Exprs.plain(list(aggregate.resultExpressions()));
    return list(aggregate.aggregateExpressions()).stream()
        .filter(e ->
            !(e.aggregateFunction() instanceof Collect<?>
                && !Aggregates.writesBuffer(e)
                && Exprs.isOnlyUnder(
                    use -> use instanceof Size || use instanceof SortArray,
                    e.resultAttribute(),
                    results)))
        .map(AggregateExpression::aggregateFunction)
        .toList();
  }

  /** Whether the order of a window's input shows in which values it returns. */
  public static boolean picksByOrder(WindowExec node) {
    return Frames.windowsOf(node).stream()
        .anyMatch(window ->
            (node.orderSpec().isEmpty()
                    && Frames.isWholePartition(window)
                    && window.windowFunction() instanceof AggregateExpression)
                ? FunctionTraits.of(Frames.function(window)).picksByOrder()
                : !ignoresTies(window));
  }

  /** Whether the order of a node's input decides any result, given whether its own order does. */
  public static boolean isPickedBelow(SparkPlan node, boolean isPicked) {
    if (Aggregates.isKnown(node)) {
      return (isPicked || Plans.needsDistribution(node))
          && orderShowing((BaseAggregateExec) node).stream()
              .anyMatch(f -> FunctionTraits.of(f).picksByOrder());
    }
    return isPicked
        || node instanceof LimitExec
        || node instanceof TakeOrderedAndProjectExec
        || node instanceof CollectTailExec
        || (node instanceof WindowExec window && picksByOrder(window))
        || Plans.hasExpression(node, MonotonicallyIncreasingID.class::isInstance);
  }

  /** Whether the order that the query gives the rows shows in the result. */
  public static boolean reliesOnOrder(BaseAggregateExec aggregate) {
    return list(aggregate.aggregateExpressions()).stream()
            .anyMatch(e ->
                !Aggregates.merges(e) && !FunctionTraits.of(e.aggregateFunction()).ignoresOrder())
        && PlanTags.hasDeliberateOrder(((SparkPlan) aggregate).children().head());
  }
}
