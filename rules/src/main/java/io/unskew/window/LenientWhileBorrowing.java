package io.unskew.window;

import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.PrivateStateAggregate;
import io.unskew.split.OrderSensitivity;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.types.DoubleType;
import org.jspecify.annotations.Nullable;

/**
 * A sum over a RANGE frame that raises no overflow for borrowed rows. Their frames are cut short,
 * so (-max, max, max) can become (max, max). The range that owns such a row raises any real
 * overflow.
 */
final class LenientWhileBorrowing extends PrivateStateAggregate {
  private final Expression function;
  private final List<Attribute> input;
  private final Resumed.Current current;
  private transient @Nullable Fold fold;

  LenientWhileBorrowing(Expression function, List<Attribute> input, Resumed.Current current) {
    super(Exprs.bind(function, input));
    this.function = function;
    this.input = input;
    this.current = current;
  }

  /** In a ROWS frame, each shortened frame is also the start of a real one. */
  static boolean isNeededFor(WindowExpression window) {
    Expression function = Frames.function(window);
    return Frames.isRange(window)
        && OrderSensitivity.ignoresOrder(function)
        && !Carry.isExactInAnyOrder(function)
        && !(function.dataType() instanceof DoubleType);
  }

  @Override
  public void initialize(InternalRow sparkBuffer) {
    if (fold == null) {
      fold = new Fold(function, input);
    }
    fold.start(0);
  }

  @Override
  public void update(InternalRow sparkBuffer, InternalRow row) {
    try {
      Objects.requireNonNull(fold).update(row);
    } catch (ArithmeticException overflow) {
      raiseUnlessBorrowing(overflow);
    }
  }

  @Override
  public @Nullable Object eval(InternalRow sparkBuffer) {
    try {
      return Objects.requireNonNull(fold).result();
    } catch (ArithmeticException overflow) {
      raiseUnlessBorrowing(overflow);
      return null;
    }
  }

  private void raiseUnlessBorrowing(ArithmeticException overflow) {
    if (!current.isBorrowing()) {
      throw overflow;
    }
  }
}
