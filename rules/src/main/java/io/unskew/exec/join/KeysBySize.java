package io.unskew.exec.join;

import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import io.unskew.exec.PiecesExec;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Keeps either the keys that have few rows, or all the others. Its input is sorted by the keys. */
public final class KeysBySize extends AbstractIterator<InternalRow> {
  /** Which keys pass. */
  public enum Kept {
    SMALL,
    LARGE
  }

  private final Iterator<InternalRow> rows;
  private final int mostRows;
  private final Kept kept;
  private final Comparator<InternalRow> byKey;
  private final Deque<InternalRow> held = new ArrayDeque<>();
  private final Deque<InternalRow> ready = new ArrayDeque<>();
  private @Nullable InternalRow firstOfKey;
  private long rowsOfKey;

  private KeysBySize(
      Iterator<InternalRow> rows, int mostRows, Kept kept, Comparator<InternalRow> byKey) {
    this.rows = rows;
    this.mostRows = mostRows;
    this.kept = kept;
    this.byKey = byKey;
  }

  /** A key is small if it has at most {@code mostRows} rows. */
  public static SparkPlan over(SparkPlan input, List<SortOrder> byKey, int mostRows, Kept kept) {
    List<Attribute> columns = Plans.output(input);
    return PiecesExec.filter(
        "KeysBySize",
        (kept == Kept.SMALL ? "at most " : "more than ") + mostRows + " rows",
        byKey,
        (piece, rows) ->
            new KeysBySize(
                rows, mostRows, kept, RowOrdering.create(Scala.seq(byKey), Scala.seq(columns))),
        Plans.sorted(byKey, input));
  }

  @Override
  public boolean hasNext() {
    while (ready.isEmpty() && rows.hasNext()) {
      InternalRow row = rows.next().copy();
      if (firstOfKey == null || byKey.compare(firstOfKey, row) != 0) {
        release(Kept.SMALL);
        firstOfKey = row;
        rowsOfKey = 0;
      }
      held.add(row);
      if (++rowsOfKey > mostRows) {
        release(Kept.LARGE);
      }
    }
    if (ready.isEmpty()) {
      release(Kept.SMALL);
    }
    return !ready.isEmpty();
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return ready.remove();
  }

  private void release(Kept kind) {
    for (InternalRow row = held.poll(); row != null; row = held.poll()) {
      if (kind == kept) {
        ready.add(row);
      }
    }
  }
}
