package io.unskew.split;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.Plans;
import io.unskew.compat.SparkVersions;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.CumeDist;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MonotonicallyIncreasingID;
import org.apache.spark.sql.catalyst.expressions.RankLike;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.expressions.SortArray;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.BitAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Collect;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectList;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.expressions.aggregate.HyperLogLogPlusPlus;
import org.apache.spark.sql.catalyst.expressions.aggregate.Last;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.MaxMinBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.sql.catalyst.expressions.aggregate.PercentileBase;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.execution.CollectTailExec;
import org.apache.spark.sql.execution.LimitExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;

/** Which aggregate functions give the same result however their input is ordered. */
public final class OrderSensitivity {
  private OrderSensitivity() {}

  /** False for {@code first}, {@code collect_list}, floating-point sums and anything unknown. */
  public static boolean ignoresOrder(Expression function) {
    if (function instanceof Sum || function instanceof Average) {
      DataType input = function.children().head().dataType();
      return !(input instanceof FloatType || input instanceof DoubleType);
    }
    return function instanceof Count
        || function instanceof Min
        || function instanceof Max
        || function instanceof BitAggregate
        || function instanceof PercentileBase
        || function instanceof Mode
        || function instanceof CollectSet
        || function instanceof HyperLogLogPlusPlus
        || function instanceof BloomFilterAggregate;
  }

  /**
   * Stricter than {@link #ignoresOrder}: the result has the same bytes in any order. The order of a
   * set, a tie for the mode, the choice among equal values such as 0.0 and -0.0, and the last bit
   * of an average that is summed as a double all depend on which rows arrive first.
   */
  public static boolean repeatsExactly(Expression function) {
    if (function instanceof Min || function instanceof Max) {
      return Exprs.isBinaryStable(function.dataType())
          && !function
              .dataType()
              .existsRecursively(t -> t instanceof FloatType || t instanceof DoubleType);
    } else if (function instanceof Average) {
      return !(function.dataType() instanceof DoubleType);
    }
    return ignoresOrder(function)
        && !(function instanceof CollectSet
            || (function instanceof Mode mode && !SparkVersions.hasTieRule(mode)));
  }

  /** Whether a window function's result is the same however ties in its ORDER BY are broken. */
  public static boolean ignoresTies(WindowExpression window) {
    if (window.windowFunction() instanceof AggregateExpression aggregate) {
      return ignoresOrder(aggregate.aggregateFunction())
          && (Frames.isRange(window) || Frames.isWholePartition(window));
    }
    return window.windowFunction() instanceof RankLike
        || window.windowFunction() instanceof CumeDist;
  }

  /** Whether the function keeps, or lists, values by the order in which their rows arrive. */
  public static boolean picksByOrder(Expression function) {
    return function instanceof First
        || function instanceof Last
        || function instanceof MaxMinBy
        || function instanceof CollectList
        || function.prettyName().equals("listagg");
  }

  /** An aggregate's functions, without the lists and sets that its results only count or sort. */
  public static List<AggregateFunction> orderShowing(BaseAggregateExec aggregate) {
    List<Expression> results = Exprs.plain(list(aggregate.resultExpressions()));
    return list(aggregate.aggregateExpressions()).stream()
        .filter(
            e ->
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
        .anyMatch(
            window ->
                (node.orderSpec().isEmpty()
                        && Frames.isWholePartition(window)
                        && window.windowFunction() instanceof AggregateExpression)
                    ? picksByOrder(Frames.function(window))
                    : !ignoresTies(window));
  }

  /** Whether the order of a node's input decides any result, given whether its own order does. */
  public static boolean isPickedBelow(SparkPlan node, boolean isPicked) {
    if (Aggregates.isKnown(node)) {
      return (isPicked || Plans.needsDistribution(node))
          && orderShowing((BaseAggregateExec) node).stream()
              .anyMatch(OrderSensitivity::picksByOrder);
    }
    return isPicked
        || node instanceof LimitExec
        || node instanceof TakeOrderedAndProjectExec
        || node instanceof CollectTailExec
        || (node instanceof WindowExec window && picksByOrder(window))
        || Plans.hasExpression(node, MonotonicallyIncreasingID.class::isInstance);
  }
}
