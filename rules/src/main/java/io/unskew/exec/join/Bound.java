package io.unskew.exec.join;

import io.unskew.compat.Exprs;
import java.io.Serializable;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.util.TypeUtils;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.jspecify.annotations.Nullable;

/**
 * An inequality that a pair of rows must meet: a key of the buffered row against a limit that the
 * streamed row sets.
 *
 * @param isUpper whether the key may not be above the limit; otherwise it may not be below
 * @param passesNull whether a NULL on either side leaves the pair to the whole condition
 * @param gap null unless the query compares the difference of key and limit with a constant
 */
public record Bound(
    Expression key,
    Expression limit,
    boolean isUpper,
    boolean isStrict,
    boolean passesNull,
    @Nullable Gap gap)
    implements Serializable {

  /**
   * Moves the limit. That is done in doubles, and a little too far, so rounding loses no pair.
   *
   * @param largest from this size on, the query's own subtraction could overflow
   * @param precision the relative error of that subtraction, generously
   */
  public record Gap(double distance, double largest, double precision) implements Serializable {}

  public Bound passingNull() {
    return new Bound(key, limit, isUpper, isStrict, true, gap);
  }

  public Bound boundTo(List<Attribute> streamed, List<Attribute> buffered) {
    return new Bound(
        Exprs.bind(key, buffered), Exprs.bind(limit, streamed), isUpper, isStrict, passesNull, gap);
  }

  /** An order of keys and limits in which the keys that pass come first. */
  public Comparator<Object> order() {
    Comparator<Object> ascending =
        TypeUtils.getInterpretedOrdering(gap == null ? key.dataType() : DataTypes.DoubleType);
    return isUpper ? ascending : Collections.reverseOrder(ascending);
  }

  /** {@code comparison} is of a key with a limit, in that order. */
  public boolean passes(int comparison) {
    return comparison < 0 || (comparison == 0 && !isStrict);
  }

  public @Nullable Object keyOf(InternalRow buffered) {
    Object value = key.eval(buffered);
    return value == null || gap == null ? value : (Object) number(value, gap);
  }

  public @Nullable Object limitOf(InternalRow streamed) {
    Object value = limit.eval(streamed);
    if (value == null || gap == null) {
      return value;
    }
    double number = number(value, gap);
    double slack =
        (Math.abs(number) + Math.abs(gap.distance())) * gap.precision() + Double.MIN_NORMAL;
    return number + gap.distance() + (isUpper ? slack : -slack);
  }

  private static double number(Object value, Gap gap) {
    double number =
        value instanceof Decimal decimal ? decimal.toDouble() : ((Number) value).doubleValue();
    if (Double.isNaN(number) || Math.abs(number) >= gap.largest()) {
      throw new ArithmeticException("The difference could overflow");
    }
    return number;
  }
}
