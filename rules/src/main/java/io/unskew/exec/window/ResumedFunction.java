package io.unskew.exec.window;

import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SizeBasedWindowFunction;
import org.jspecify.annotations.Nullable;

/** A running function that starts from the state that the rows before its range left. */
final class ResumedFunction extends RangeFunction {
  private final int index;
  private transient @Nullable ResumableAggregate shown;
  private transient int row;
  private transient int firstRow;
  private transient int endRow;

  /** {@code index} is the function's place among the running ones. */
  ResumedFunction(Call call, int index) {
    super(call);
    this.index = index;
  }

  @Override
  RangeFunction copy() {
    return new ResumedFunction(call, index);
  }

  @Override
  public void initialize(InternalRow sparkBuffer) {
    shown = aggregate();
    RangePlan plan = evaluation().plan();
    row = 0;
    firstRow = plan == null ? 0 : plan.unbroken().start();
    endRow = plan == null ? Integer.MAX_VALUE : plan.unbroken().end();
    if (plan == null) {
      // Whole keys. Spark puts their size first in its buffer when a function asks for it.
      aggregate()
          .start(call.function() instanceof SizeBasedWindowFunction ? sparkBuffer.getInt(0) : 0);
      return;
    }
    aggregate().resume(plan.keyRows(), plan.seeds()[index]);
    if (plan.results()[index] != null) {
      // The rows still update the running state, so that an overflow on the way is raised.
      shown = call.newAggregate();
      shown.resume(plan.keyRows(), plan.results()[index]);
    }
  }

  @Override
  public void update(InternalRow sparkBuffer, InternalRow next) {
    if (row >= firstRow && row < endRow) {
      aggregate().update(next);
    }
    row++;
  }

  @Override
  public @Nullable Object eval(InternalRow sparkBuffer) {
    evaluation().forgetError(this);
    return resultOf(Objects.requireNonNull(shown));
  }
}
