package io.unskew.compat;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.ExternalAppendOnlyUnsafeRowArray;
import scala.collection.Iterator;

/** Spark's array of rows, which moves from the heap to managed memory and then to disk. */
public final class SpillableRows {
  private static final int ROWS_ON_THE_HEAP = 4096;

  private final ExternalAppendOnlyUnsafeRowArray rows = SparkVersions.rowArray(ROWS_ON_THE_HEAP);

  /** Keeps a copy of an unsafe row. */
  public void add(InternalRow row) {
    rows.add((UnsafeRow) row);
  }

  public int size() {
    return Math.toIntExact(rows.length());
  }

  public void clear() {
    rows.clear();
  }

  /** Each row is valid until the next is asked for. */
  @SuppressWarnings("unchecked") // Scala's iterators are covariant.
  public Iterator<InternalRow> from(int first) {
    return (Iterator<InternalRow>) (Iterator<?>) rows.generateIterator(first);
  }
}
