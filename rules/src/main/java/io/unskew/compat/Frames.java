package io.unskew.compat;

import static io.unskew.compat.Scala.list;

import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.CurrentRow$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.RangeFrame$;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.UnboundedFollowing$;
import org.apache.spark.sql.catalyst.expressions.UnboundedPreceding$;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;

/** Window expressions and their frames, from Java. */
public final class Frames {
  private Frames() {}

  public static List<WindowExpression> windowsOf(WindowExec node) {
    return Exprs.collect(Exprs.plain(list(node.windowExpression())), WindowExpression.class);
  }

  public static SpecifiedWindowFrame of(WindowExpression window) {
    return (SpecifiedWindowFrame) window.windowSpec().frameSpecification();
  }

  /** The window's function, without the wrapper that aggregates have. */
  public static Expression function(WindowExpression window) {
    return window.windowFunction() instanceof AggregateExpression aggregate
        ? aggregate.aggregateFunction()
        : window.windowFunction();
  }

  public static boolean isRange(WindowExpression window) {
    return of(window).frameType().equals(RangeFrame$.MODULE$);
  }

  public static boolean startsAtFirstRow(WindowExpression window) {
    return of(window).lower().equals(UnboundedPreceding$.MODULE$);
  }

  public static boolean endsAtLastRow(WindowExpression window) {
    return of(window).upper().equals(UnboundedFollowing$.MODULE$);
  }

  public static boolean isWholePartition(WindowExpression window) {
    return startsAtFirstRow(window) && endsAtLastRow(window);
  }

  public static boolean isCurrentRow(Expression bound) {
    return bound.equals(CurrentRow$.MODULE$);
  }

  /** The offset of a ROWS bound that is not unbounded. */
  public static int rowOffset(Expression bound) {
    return isCurrentRow(bound) ? 0 : (int) bound.eval(null);
  }

  /** The operator over another child, with something else in place of each window expression. */
  public static SparkPlan replace(
      WindowExec node, SparkPlan child, Function<WindowExpression, Expression> replacement) {
    List<NamedExpression> results =
        Exprs.plain(list(node.windowExpression())).stream()
            .map(result ->
                (NamedExpression)
                    Exprs.replace(
                        result,
                        part ->
                            part instanceof WindowExpression window
                                ? replacement.apply(window)
                                : part))
            .toList();
    return new WindowExec(Scala.seq(results), node.partitionSpec(), node.orderSpec(), child);
  }

  /** The most rows in a frame whose start moves. */
  public static double mostRows(WindowExpression window) {
    return isRange(window) || endsAtLastRow(window)
        ? Double.POSITIVE_INFINITY
        : Math.max(1, 1.0 + rowOffset(of(window).upper()) - rowOffset(of(window).lower()));
  }
}
