package io.unskew.exec.window;

import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.SpillableRows;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/**
 * Evaluates a {@link MovingFrame} for one row after another. Where a sum could overflow or round,
 * the frame is added up as Spark does it, so the result and the error are the same.
 *
 * <p>A frame that ends with the partition may not fit on the heap. Its rows wait in an array that
 * can spill, and enter the queue a block at a time, with one state for all rows after that block.
 */
final class MovingAggregate {
  private static final int BLOCK_ROWS = 4096;

  private final MovingFrame frame;
  private final ResumableAggregate aggregate;
  private final FrameQueue queue;
  private final UnsafeProjection narrow;
  private final @Nullable Expression magnitude;
  private final @Nullable EdgeOrder start;
  private final int startOffset;
  private final @Nullable Evaluation evaluation;
  private final @Nullable SpillableRows waiting;

  /** In a split: the rows that belong to frames, and the state of the key's rows after them. */
  private final int mostRows;

  private final Object @Nullable [] beyond;

  private final Deque<Object[]> afterBlocks = new ArrayDeque<>();
  private @Nullable Iterator<InternalRow> unread;
  private int added;
  private int removed;
  private int current;
  private double largest;
  private boolean hasChanged;
  private @Nullable Object result;

  MovingAggregate(
      MovingFrame frame, List<Attribute> input, @Nullable Evaluation evaluation, int index) {
    this.frame = frame;
    this.aggregate = new ResumableAggregate(frame.function(), frame.columns());
    this.queue = new FrameQueue(aggregate);
    this.narrow = Exprs.projection(frame.columns(), input);
    this.magnitude =
        frame.magnitude() == null ? null : Exprs.bind(frame.magnitude(), frame.columns());
    this.start = frame.start() == null ? null : new EdgeOrder(frame.start(), frame.columns());
    this.startOffset = start == null ? Frames.rowOffset(Frames.of(frame.window()).lower()) : 0;
    this.evaluation = evaluation;
    this.result =
        frame.window().nullable() ? null : Exprs.zeroOf(frame.window().dataType()).value();
    this.waiting = frame.isOpen() ? new SpillableRows() : null;
    RangePlan plan = evaluation == null || !frame.isOpen() ? null : evaluation.plan();
    this.mostRows = plan == null ? Integer.MAX_VALUE : plan.unbroken().end();
    this.beyond = plan == null || plan.following().length == 0 ? null : plan.following()[index];
  }

  void startPartition() {
    queue.clear();
    if (waiting != null) {
      waiting.clear();
    }
    afterBlocks.clear();
    unread = null;
    added = 0;
    removed = 0;
    current = 0;
    largest = 0;
    hasChanged = true;
  }

  void add(InternalRow wide) {
    if (added == mostRows) {
      return;
    }
    UnsafeRow row = narrow.apply(wide);
    if (magnitude != null && magnitude.eval(row) instanceof Double size) {
      largest = Math.max(largest, size);
    }
    if (waiting == null) {
      queue.add(row.copy());
    } else {
      waiting.add(row);
    }
    added++;
    hasChanged = true;
  }

  /** {@code row} is the next one of the partition, and starts with the frame's columns. */
  @Nullable Object resultFor(InternalRow row) {
    if (waiting != null && current == 0) {
      unread = waiting.from(0);
      summarizeBlocks(waiting);
      readBlock();
    }
    InternalRow bound = start == null || queue.size() == 0 ? row : start.passingBoundOf(row);
    while (queue.size() > 0
        && (start == null
                ? removed - (current + startOffset)
                : start.compare(start.passingValueOf(queue.peek()), bound))
            < 0) {
      queue.remove();
      removed++;
      hasChanged = true;
      if (queue.size() == 0 && removed < added) {
        afterBlocks.poll();
        readBlock();
      }
    }
    current++;
    // The frame of a borrowed row is cut short, and could raise an error that no real one does.
    if (hasChanged && (evaluation == null || !evaluation.isBorrowing())) {
      evaluate();
      result = aggregate.result();
      hasChanged = false;
    }
    if (waiting != null && current == added) {
      // The task may go on to another partition.
      waiting.clear();
    }
    return result;
  }

  private void evaluate() {
    if (mergesExactly()) {
      queue.merge();
      if (!afterBlocks.isEmpty()) {
        aggregate.merge(afterBlocks.peek());
      }
    } else if (waiting == null) {
      queue.addUp();
    } else {
      addUp(waiting.from(removed), Integer.MAX_VALUE);
    }
    if (beyond != null) {
      aggregate.merge(beyond);
    }
  }

  private boolean mergesExactly() {
    return largest * (waiting == null ? queue.size() : added) < frame.exactBelow();
  }

  private void summarizeBlocks(SpillableRows all) {
    if (added <= BLOCK_ROWS || !mergesExactly()) {
      return;
    }
    Deque<Object[]> blocks = new ArrayDeque<>();
    for (Iterator<InternalRow> rows = all.from(BLOCK_ROWS);
        rows.hasNext();
        blocks.push(aggregate.state())) {
      addUp(rows, BLOCK_ROWS);
    }
    for (Object[] block : blocks) {
      aggregate.resume(0, block);
      if (!afterBlocks.isEmpty()) {
        aggregate.merge(afterBlocks.peek());
      }
      afterBlocks.push(aggregate.state());
    }
  }

  private void addUp(Iterator<InternalRow> rows, int most) {
    aggregate.start(0);
    for (int i = 0; i < most && rows.hasNext(); i++) {
      aggregate.update(rows.next());
    }
  }

  private void readBlock() {
    for (int i = 0; i < BLOCK_ROWS && unread != null && unread.hasNext(); i++) {
      queue.add(unread.next().copy());
    }
  }
}
