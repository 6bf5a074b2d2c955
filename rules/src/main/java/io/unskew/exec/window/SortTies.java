package io.unskew.exec.window;

import io.unskew.compat.Scala;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Finishes a sort whose rows are in order by their first column. Spark can radix-sort by one column
 * only, which is several times faster than comparing; this then sorts each run of ties by the rest.
 */
final class SortTies extends AbstractIterator<InternalRow> {
  /** A longer run goes to Spark's own sorter, which can spill. */
  private static final int MAX_RUN_BYTES = 1 << 20;

  private final Iterator<InternalRow> rows;
  private final Comparator<InternalRow> byFirst;
  private final Comparator<InternalRow> byRest;
  private final SortExec longRunSort;

  /**
   * Every run is copied to the same bytes, under the same row objects, which so stay in the cache.
   */
  private byte[] bytes = new byte[0];

  private UnsafeRow[] run = new UnsafeRow[0];
  private int filled;
  private int size;
  private int position;
  private @Nullable Iterator<InternalRow> longRun;

  /** The input's own row, which is valid until the next is read. */
  private @Nullable UnsafeRow ahead;

  SortTies(Iterator<InternalRow> rows, SortOrder first, SortExec longRunSort) {
    this.rows = rows;
    this.longRunSort = longRunSort;
    this.byFirst = RowOrdering.create(Scala.seq(List.of(first)), longRunSort.output());
    this.byRest = RowOrdering.create(longRunSort.sortOrder(), longRunSort.output());
    this.ahead = read();
  }

  @Override
  public boolean hasNext() {
    return position < size || ahead != null || (longRun != null && longRun.hasNext());
  }

  @Override
  public InternalRow next() {
    if (longRun != null && longRun.hasNext()) {
      return longRun.next();
    } else if (position < size) {
      return run[position++];
    } else if (ahead == null) {
      throw new NoSuchElementException();
    }
    sortRun();
    return next();
  }

  private void sortRun() {
    longRun = null;
    filled = 0;
    size = 0;
    position = 0;
    long runBytes = 0;
    do {
      runBytes += keep(Objects.requireNonNull(ahead));
      ahead = read();
    } while (runBytes < MAX_RUN_BYTES && continuesRun());
    if (runBytes < MAX_RUN_BYTES || !continuesRun()) {
      Arrays.sort(run, 0, size, byRest);
      return;
    }
    UnsafeExternalRowSorter sorter = longRunSort.createSorter();
    try {
      while (position < size) {
        sorter.insertRow(run[position++]);
      }
      for (; continuesRun(); ahead = read()) {
        sorter.insertRow(ahead);
      }
      longRun = sorter.sort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the size of the row. */
  private int keep(UnsafeRow row) {
    int length = row.getSizeInBytes();
    if (length > bytes.length - filled) {
      // The rows so far stay in the old array.
      bytes = new byte[Math.max(length, Math.min(2 * bytes.length, MAX_RUN_BYTES))];
      filled = 0;
    }
    if (size == run.length) {
      run = Arrays.copyOf(run, 2 * size + 1);
      Arrays.setAll(run, i -> i < size ? run[i] : new UnsafeRow(row.numFields()));
    }
    long offset = (long) Platform.BYTE_ARRAY_OFFSET + filled;
    row.writeToMemory(bytes, offset);
    run[size++].pointTo(bytes, offset, length);
    filled += length;
    return length;
  }

  private boolean continuesRun() {
    return ahead != null && byFirst.compare(run[0], ahead) == 0;
  }

  private @Nullable UnsafeRow read() {
    return rows.hasNext() ? (UnsafeRow) rows.next() : null;
  }
}
