package io.unskew.split;

import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import org.apache.spark.sql.catalyst.expressions.CumeDist;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.RankLike;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.BitAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.HyperLogLogPlusPlus;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.sql.catalyst.expressions.aggregate.PercentileBase;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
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
    return ignoresOrder(function) && !(function instanceof CollectSet || function instanceof Mode);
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
}
