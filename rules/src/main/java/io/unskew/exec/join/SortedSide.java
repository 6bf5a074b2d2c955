package io.unskew.exec.join;

import io.unskew.compat.Exprs;
import io.unskew.compat.Scala;
import io.unskew.compat.SpillableRows;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** The buffered side of a merge join. Both sides are sorted by their keys. */
final class SortedSide implements BufferedSide {
  private final Iterator<InternalRow> rows;
  private final UnsafeProjection streamedKey;
  private final UnsafeProjection bufferedKey;
  private final Comparator<InternalRow> byKey;
  private final IndexMemory memory;
  private final List<SparkPlan> inputs;
  private final SpillableRows buffer = new SpillableRows();
  private @Nullable KeyRows group;
  private UnsafeRow groupKey = new UnsafeRow(0);
  private Iterator<InternalRow> unmatched = Scala.iterator(List.of());
  private @Nullable InternalRow ahead;
  private boolean hasEnded;

  /** The keys are bound to the columns of their sides. */
  SortedSide(
      Iterator<InternalRow> rows,
      List<Expression> streamedKeys,
      List<Expression> bufferedKeys,
      IndexMemory memory,
      List<SparkPlan> inputs) {
    this.inputs = inputs;
    this.rows = rows;
    this.streamedKey = Exprs.projection(streamedKeys, List.of());
    this.bufferedKey = Exprs.projection(bufferedKeys, List.of());
    this.byKey = Exprs.orderingOfColumns(Exprs.ascending(streamedKeys), 0);
    this.memory = memory;
  }

  @Override
  public @Nullable KeyRows rowsFor(InternalRow streamed) {
    UnsafeRow key = streamedKey.apply(streamed);
    if (isOfGroup(key)) {
      return group;
    }
    group = null;
    if (key.anyNull()) {
      return null;
    }
    InternalRow skipped;
    do {
      skipped = takeBefore(key);
    } while (skipped != null);
    buffer.clear();
    memory.releaseAll();
    for (InternalRow row = peek();
        row != null && byKey.compare(bufferedKey.apply(row), key) == 0;
        row = peek()) {
      buffer.add(row);
      ahead = null;
    }
    if (buffer.size() > 0) {
      groupKey = key.copy();
      group = new KeyRows(() -> buffer.from(0));
    }
    return group;
  }

  @Override
  public @Nullable InternalRow nextUnmatched(@Nullable InternalRow streamed) {
    UnsafeRow key = streamed == null ? null : streamedKey.apply(streamed);
    if (key != null && isOfGroup(key)) {
      return null;
    } else if (group != null) {
      unmatched = group.unmatched();
      group = null;
    }
    if (unmatched.hasNext()) {
      return unmatched.next();
    }
    unmatched = Scala.iterator(List.of());
    return key != null && key.anyNull() ? null : takeBefore(key);
  }

  @Override
  public boolean isExhausted() {
    return group == null && hasEnded;
  }

  /** One side may have rows left, which its sort would hold until the task ends. */
  @Override
  public void close() {
    hasEnded = true;
    ahead = null;
    buffer.clear();
    inputs.forEach(SparkPlan::cleanupResources);
  }

  private boolean isOfGroup(UnsafeRow key) {
    return group != null && byKey.compare(key, groupKey) == 0;
  }

  /**
   * The next row, if its key holds a NULL or is less than this one, which is null after the last.
   */
  private @Nullable InternalRow takeBefore(@Nullable UnsafeRow key) {
    InternalRow row = peek();
    if (row != null && key != null) {
      UnsafeRow own = bufferedKey.apply(row);
      if (!own.anyNull() && byKey.compare(own, key) >= 0) {
        return null;
      }
    }
    ahead = null;
    return row;
  }

  private @Nullable InternalRow peek() {
    if (ahead == null && !hasEnded) {
      hasEnded = !rows.hasNext();
      ahead = hasEnded ? null : rows.next();
    }
    return ahead;
  }
}
