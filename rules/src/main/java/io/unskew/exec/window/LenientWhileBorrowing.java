package io.unskew.exec.window;

import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** A function of a moving frame that leaves its errors to the {@link Evaluation}. */
final class LenientWhileBorrowing extends RangeFunction {
  LenientWhileBorrowing(Call call) {
    super(call);
  }

  @Override
  RangeFunction copy() {
    return new LenientWhileBorrowing(call);
  }

  @Override
  public void initialize(InternalRow sparkBuffer) {
    evaluation().forgetError(this);
    aggregate().start(0);
  }

  @Override
  public void update(InternalRow sparkBuffer, InternalRow row) {
    try {
      aggregate().update(row);
    } catch (RuntimeException error) {
      evaluation().raiseOrDefer(this, error);
    }
  }

  @Override
  public @Nullable Object eval(InternalRow sparkBuffer) {
    return resultOf(aggregate());
  }
}
