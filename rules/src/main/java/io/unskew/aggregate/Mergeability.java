package io.unskew.aggregate;

import io.unskew.compat.Exprs;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.MapType;

/** The few functions that give another result, or none, when their rows come in several pieces. */
final class Mergeability {
  private Mergeability() {}

  static void require(List<AggregateFunction> functions) {
    for (AggregateFunction function : functions) {
      if (comparesByIdentity(function) || !canBeEmpty(function)) {
        throw new Declined(Reason.UNSUPPORTED_FUNCTION, function.prettyName());
      }
    }
  }

  /** Spark counts such a constant as one value only until a buffer is serialized. */
  private static boolean comparesByIdentity(AggregateFunction function) {
    return (function instanceof Mode && Exprs.exists(function, Mergeability::isBytesOrMap))
        || (function instanceof CollectSet && Exprs.exists(function, Mergeability::isNaN));
  }

  private static boolean isBytesOrMap(Expression expression) {
    return expression instanceof Literal
        && (expression.dataType() instanceof BinaryType
            || expression.dataType() instanceof MapType);
  }

  private static boolean isNaN(Expression expression) {
    return expression instanceof Literal literal
        && literal.value() instanceof Number number
        && Double.isNaN(number.doubleValue());
  }

  /** A piece may have no value for a group, and an intersection of no sketches cannot be saved. */
  private static boolean canBeEmpty(AggregateFunction function) {
    if (function instanceof TypedImperativeAggregate<?> typed && !MergeGroups.isDivided(function)) {
      try {
        Buffer.emptyBytes(typed);
      } catch (Exception refused) {
        return false;
      }
    }
    return true;
  }
}
