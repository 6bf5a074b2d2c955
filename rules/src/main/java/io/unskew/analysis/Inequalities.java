package io.unskew.analysis;

import static io.unskew.compat.Exprs.concat;
import static io.unskew.compat.Scala.list;

import io.unskew.exec.join.Bound;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Abs;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.DateDiff;
import org.apache.spark.sql.catalyst.expressions.Divide;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.HigherOrderFunction;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.SubtractTimestamps;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.FractionalType;
import org.apache.spark.sql.types.NumericType;

/**
 * Reads the bounds off one test of a join's condition.
 *
 * <pre>
 *   b.ts &lt;= a.ts + 600                  b.ts up to a.ts + 600
 *   abs(a.x - b.x) &lt; 5                  b.x from a.x - 5 and up to a.x + 5
 *   b.end IS NULL OR a.ts &lt; b.end       b.end above a.ts, or NULL
 * </pre>
 */
record Inequalities(AttributeSet streamed, AttributeSet buffered) {
  /** The bounds outside which the test is false. */
  List<Bound> of(Expression test) {
    if (test instanceof And both) {
      return concat(of(both.left()), of(both.right()));
    } else if (test instanceof Or either) {
      List<Bound> left = of(either.left());
      List<Bound> right = of(either.right());
      return Stream.of(
              left.stream()
                  .filter(bound -> isNullTest(either.right(), bound))
                  .map(Bound::passingNull),
              right.stream()
                  .filter(bound -> isNullTest(either.left(), bound))
                  .map(Bound::passingNull),
              left.stream()
                  .flatMap(one ->
                      right.stream()
                          .filter(other -> areAlike(one, other))
                          .limit(1)
                          .map(other -> weaker(one, other))))
          .flatMap(bounds -> bounds)
          .toList();
    } else if (test instanceof EqualTo equal) {
      return concat(
          below(equal.left(), equal.right(), false), below(equal.right(), equal.left(), false));
    } else if (test instanceof LessThan || test instanceof LessThanOrEqual) {
      return below(test.children().head(), test.children().last(), test instanceof LessThan);
    } else if (test instanceof GreaterThan || test instanceof GreaterThanOrEqual) {
      return below(test.children().last(), test.children().head(), test instanceof GreaterThan);
    }
    return List.of();
  }

  private static boolean isNullTest(Expression test, Bound bound) {
    return test instanceof IsNull isNull
        && Stream.of(bound.key(), bound.limit())
            .flatMap(side -> Stream.of(side, side instanceof Cast cast ? cast.child() : side))
            .anyMatch(isNull.child()::semanticEquals);
  }

  private static boolean areAlike(Bound one, Bound other) {
    return one.isUpper() == other.isUpper()
        && Objects.equals(one.gap(), other.gap())
        && one.key().semanticEquals(other.key())
        && one.limit().semanticEquals(other.limit());
  }

  private static Bound weaker(Bound one, Bound other) {
    return new Bound(
        one.key(),
        one.limit(),
        one.isUpper(),
        one.isStrict() && other.isStrict(),
        one.passesNull() || other.passesNull(),
        one.gap());
  }

  private List<Bound> below(Expression low, Expression high, boolean isStrict) {
    if (high instanceof Literal most) {
      return number(most).map(value -> difference(low, true, value)).orElse(List.of());
    } else if (low instanceof Literal least) {
      return number(least).map(value -> difference(high, false, value)).orElse(List.of());
    } else if (isOf(low, buffered) && isOf(high, streamed)) {
      return List.of(new Bound(low, high, true, isStrict, false, null));
    }
    return isOf(low, streamed) && isOf(high, buffered)
        ? List.of(new Bound(high, low, false, isStrict, false, null))
        : List.of();
  }

  /** The bounds for {@code value} being at most, or at least, a constant. */
  private List<Bound> difference(Expression value, boolean isAtMost, double constant) {
    if (value instanceof Cast cast
        && Fallibility.fallibleParts(cast).stream().noneMatch(part -> part == cast)) {
      return difference(cast.child(), isAtMost, constant);
    } else if (value instanceof Abs abs && isAtMost) {
      return concat(
          difference(abs.child(), true, constant), difference(abs.child(), false, -constant));
    } else if (value instanceof Divide scaled
        && value.dataType() instanceof DoubleType
        && scaled.right() instanceof Literal by) {
      return number(by)
          .filter(divisor -> divisor >= 1)
          .map(divisor -> difference(scaled.left(), isAtMost, constant * divisor))
          .orElse(List.of());
    }
    List<Expression> operands = operandsOf(value);
    if (operands.isEmpty() || !Double.isFinite(constant)) {
      return List.of();
    }
    int key = isOf(operands.get(0), buffered) ? 0 : 1;
    if (!isOf(operands.get(key), buffered) || !isOf(operands.get(1 - key), streamed)) {
      return List.of();
    }
    double precision = value.dataType() instanceof FloatType ? 1e-6 : 1e-14;
    Bound.Gap gap = new Bound.Gap(key == 0 ? constant : -constant, largest(value), precision);
    return List.of(
        new Bound(
            operands.get(key), operands.get(1 - key), isAtMost == (key == 0), false, false, gap));
  }

  /**
   * What is subtracted from what, as numbers in the unit of the result; none for any other
   * expression.
   */
  private static List<Expression> operandsOf(Expression value) {
    if (value instanceof SubtractTimestamps times
        && value.dataType() instanceof DayTimeIntervalType) {
      // Spark subtracts the times on the wall clock.
      return list(value.children()).stream()
          .<Expression>map(time -> new Cast(time, DataTypes.TimestampNTZType, times.timeZoneId()))
          .toList();
    }
    boolean isNumeric =
        value instanceof Subtract
            && value.dataType() instanceof NumericType
            && !(value.dataType() instanceof DecimalType decimal
                && decimal.precision() == DecimalType.MAX_PRECISION());
    boolean isDays = value instanceof DateDiff;
    return isNumeric || isDays ? list(value.children()) : List.of();
  }

  private static double largest(Expression difference) {
    DataType type = difference.dataType();
    return type instanceof FractionalType
        ? 1e37
        : Math.scalb(1.0, Byte.SIZE * type.defaultSize() - 2);
  }

  private static Optional<Double> number(Literal literal) {
    if (literal.value() instanceof Decimal decimal) {
      return Optional.of(decimal.toDouble());
    }
    return literal.value() instanceof Number number
        ? Optional.of(number.doubleValue())
        : Optional.empty();
  }

  /** Whether the expression can be evaluated for each row of one side, however often. */
  static boolean isOf(Expression expression, AttributeSet side) {
    return expression.references().nonEmpty()
        && expression.references().subsetOf(side)
        && !expression.exists(
            part -> part instanceof UserDefinedExpression || part instanceof HigherOrderFunction);
  }
}
