package io.unskew.window;

import io.unskew.compat.Exprs;
import io.unskew.compat.PrivateStateAggregate;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SizeBasedWindowFunction;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** A running function that starts from the state that the rows before its range left. */
final class Resumed extends PrivateStateAggregate {
  /**
   * The plan of the range that a task is evaluating. A task deserializes its reader and its
   * functions together, so they share one of these, and no other task sees it.
   */
  static final class Current implements Serializable {
    private transient @Nullable RangePlan plan;

    private transient boolean isBorrowing;

    /** Whether the row being evaluated is a borrowed one. */
    boolean isBorrowing() {
      return isBorrowing;
    }

    /** Evaluates and drops the borrowed rows, and returns the range's own. */
    Iterator<InternalRow> ownRows(Iterator<InternalRow> evaluated, RangePlan range) {
      isBorrowing = true;
      for (int i = 0; i < range.borrowedBefore() && evaluated.hasNext(); i++) {
        evaluated.next();
      }
      isBorrowing = false;
      return evaluated.take(range.ownRows());
    }

    void set(@Nullable RangePlan next) {
      plan = next;
    }

    Optional<RangePlan> plan() {
      return Optional.ofNullable(plan);
    }
  }

  private final Expression function;
  private final List<Attribute> input;
  private final int index;
  private final Current current;
  private transient @Nullable Fold running;
  private transient @Nullable Fold shown;

  Resumed(Expression function, List<Attribute> input, int index, Current current) {
    super(Exprs.bind(function, input));
    this.function = function;
    this.input = input;
    this.index = index;
    this.current = current;
  }

  @Override
  public void initialize(InternalRow sparkBuffer) {
    if (running == null) {
      running = new Fold(function, input);
    }
    shown = running;
    RangePlan plan = current.plan;
    if (plan == null) {
      // Whole keys. Spark puts their size first in its buffer when a function asks for it.
      running.start(function instanceof SizeBasedWindowFunction ? sparkBuffer.getInt(0) : 0);
      return;
    }
    running.resume(plan.keyRows(), plan.seeds()[index]);
    if (plan.results()[index] != null) {
      // The rows still update the running state, so that an overflow on the way is raised.
      shown = new Fold(function, input);
      shown.resume(plan.keyRows(), plan.results()[index]);
    }
  }

  @Override
  public void update(InternalRow sparkBuffer, InternalRow row) {
    Objects.requireNonNull(running).update(row);
  }

  @Override
  public @Nullable Object eval(InternalRow sparkBuffer) {
    return Objects.requireNonNull(shown).result();
  }
}
