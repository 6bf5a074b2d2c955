package io.unskew.exec.window;

import java.io.Serializable;
import java.util.IdentityHashMap;
import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/**
 * One pass of Spark's window operator over a range and the rows that it borrows.
 *
 * <p>The frames of borrowed rows are cut short, so they can raise an error that no real frame does:
 * a sum of (-max, max, max) becomes one of (max, max). Such an error is deferred. It is real only
 * if the range's first own row has the same frame, in which case Spark does not compute it again.
 */
final class Evaluation {
  /**
   * The pass that a task opened last. A task deserializes its reader and its functions together, so
   * they share one of these, and no other task sees it.
   */
  static final class Latest implements Serializable {
    private transient @Nullable Evaluation opened;

    void open(@Nullable RangePlan plan) {
      opened = new Evaluation(plan);
    }

    Evaluation get() {
      return Objects.requireNonNull(opened);
    }
  }

  private final @Nullable RangePlan plan;
  private final IdentityHashMap<Expression, RuntimeException> deferred = new IdentityHashMap<>();
  private boolean isBorrowing;

  private Evaluation(@Nullable RangePlan plan) {
    this.plan = plan;
  }

  /** Null for a piece that holds whole keys. */
  @Nullable RangePlan plan() {
    return plan;
  }

  boolean isBorrowing() {
    return isBorrowing;
  }

  /** Evaluates and drops the borrowed rows, and returns the piece's own. */
  Iterator<InternalRow> ownRows(Iterator<InternalRow> evaluated) {
    if (plan == null || plan.borrowedRows() == 0) {
      return evaluated;
    }
    isBorrowing = true;
    for (int i = 0; i < plan.own().start() && evaluated.hasNext(); i++) {
      evaluated.next();
    }
    isBorrowing = false;
    Iterator<InternalRow> own = evaluated.take(plan.own().size());
    return deferred.isEmpty() ? own : own.map(this::unlessDeferred);
  }

  void raiseOrDefer(Expression function, RuntimeException error) {
    if (!isBorrowing) {
      throw error;
    }
    deferred.putIfAbsent(function, error);
  }

  /** The function has moved on to another frame. */
  void forgetError(Expression function) {
    if (!deferred.isEmpty()) {
      deferred.remove(function);
    }
  }

  private InternalRow unlessDeferred(InternalRow row) {
    if (!deferred.isEmpty()) {
      throw deferred.values().iterator().next();
    }
    return row;
  }
}
