package io.unskew.window;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.split.Spread;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.expressions.aggregate.Last;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;
import org.apache.spark.sql.types.DataTypes;

/**
 * Spark drops the rows beyond a limit on the rank before the window. Ranges learn their ranks only
 * in the window, so they drop those rows straight after it, before another condition can fail on
 * one.
 */
final class LateGroupLimit {
  private LateGroupLimit() {}

  static Spread apply(WindowExec window, WindowGroupLimitExec limit, Spread evaluated) {
    NamedExpression rank =
        list(window.windowExpression()).stream()
            .filter(
                result ->
                    result instanceof Alias alias
                        && alias.child() instanceof WindowExpression each
                        && limit.rankLikeFunction().getClass().isInstance(each.windowFunction()))
            .findFirst()
            .orElseThrow(() -> new Declined(Reason.UNSUPPORTED_OPERATOR, limit.nodeName()));
    Expression isWithin =
        new LessThanOrEqual(
            rank.toAttribute(), Exprs.literal(limit.limit(), DataTypes.IntegerType));
    return new Spread(
        new FilterExec(isWithin, evaluated.plan()),
        evaluated.counts(),
        evaluated.largestBytes(),
        evaluated.ranges());
  }

  /** The window still sees the rows that are dropped, so it may neither fail nor grow on them. */
  static void requireHarmless(WindowExec window) {
    for (WindowExpression each : Frames.windowsOf(window)) {
      Expression function = Frames.function(each);
      if (each.windowFunction() instanceof AggregateExpression
          && !(function instanceof Count
              || function instanceof Min
              || function instanceof Max
              || function instanceof First
              || function instanceof Last)) {
        throw new Declined(
            Reason.UNSUPPORTED_FUNCTION, function.prettyName() + " under a limit on the rank");
      }
    }
  }
}
