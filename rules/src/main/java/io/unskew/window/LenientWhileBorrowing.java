package io.unskew.window;

import io.unskew.compat.Frames;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.expressions.aggregate.Last;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.LongType;
import org.jspecify.annotations.Nullable;

/** A function of a moving frame that leaves its errors to the {@link Evaluation}. */
final class LenientWhileBorrowing extends RangeFunction {
  LenientWhileBorrowing(Call call) {
    super(call);
  }

  /** False for the common functions that cannot fail on a part of a frame, to keep them fast. */
  static boolean isNeededFor(WindowExpression window, FrameNeeds needs) {
    Expression function = Frames.function(window);
    boolean adds = function instanceof Sum || function instanceof Average;
    // A sum of longs fails as it goes, and a shortened ROWS frame is the start of a real one.
    boolean failsOnlyAsARealFrame =
        adds
            && function.dataType() instanceof LongType
            && !Frames.isRange(window)
            && needs.skips().isEmpty();
    return window.windowFunction() instanceof AggregateExpression
        && !(Carry.isExactInAnyOrder(function)
            || function instanceof First
            || function instanceof Last
            || (adds && function.dataType() instanceof DoubleType)
            || failsOnlyAsARealFrame);
  }

  @Override
  RangeFunction copy() {
    return new LenientWhileBorrowing(call);
  }

  @Override
  public void initialize(InternalRow sparkBuffer) {
    evaluation().forgetError(this);
    fold().start(0);
  }

  @Override
  public void update(InternalRow sparkBuffer, InternalRow row) {
    try {
      fold().update(row);
    } catch (RuntimeException error) {
      evaluation().raiseOrDefer(this, error);
    }
  }

  @Override
  public @Nullable Object eval(InternalRow sparkBuffer) {
    return resultOf(fold());
  }
}
