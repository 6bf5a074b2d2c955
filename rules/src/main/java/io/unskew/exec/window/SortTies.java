package io.unskew.exec.window;

import io.unskew.compat.Scala;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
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
  private final List<InternalRow> run = new ArrayList<>();
  private int position;
  private @Nullable Iterator<InternalRow> longRun;
  private @Nullable UnsafeRow nextRunsFirst;

  SortTies(Iterator<InternalRow> rows, SortOrder first, SortExec longRunSort) {
    this.rows = rows;
    this.longRunSort = longRunSort;
    this.byFirst = RowOrdering.create(Scala.seq(List.of(first)), longRunSort.output());
    this.byRest = RowOrdering.create(longRunSort.sortOrder(), longRunSort.output());
    this.nextRunsFirst = read();
  }

  @Override
  public boolean hasNext() {
    return position < run.size() || nextRunsFirst != null || (longRun != null && longRun.hasNext());
  }

  @Override
  public InternalRow next() {
    if (longRun != null) {
      if (longRun.hasNext()) {
        return longRun.next();
      }
      longRun = null;
    }
    if (position < run.size()) {
      return run.get(position++);
    }
    UnsafeRow first = nextRunsFirst;
    if (first == null) {
      throw new NoSuchElementException();
    }
    nextRunsFirst = read();
    if (!tiesWith(first)) {
      return first;
    }
    sortRun(first);
    return next();
  }

  private void sortRun(UnsafeRow first) {
    run.clear();
    position = 0;
    run.add(first);
    for (long bytes = 0; tiesWith(first) && bytes < MAX_RUN_BYTES; nextRunsFirst = read()) {
      run.add(nextRunsFirst);
      bytes += Objects.requireNonNull(nextRunsFirst).getSizeInBytes();
    }
    if (!tiesWith(first)) {
      run.sort(byRest);
      return;
    }
    UnsafeExternalRowSorter sorter = longRunSort.createSorter();
    try {
      for (InternalRow row : run) {
        sorter.insertRow((UnsafeRow) row);
      }
      run.clear();
      for (; tiesWith(first); nextRunsFirst = read()) {
        sorter.insertRow(nextRunsFirst);
      }
      longRun = sorter.sort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private boolean tiesWith(UnsafeRow first) {
    return nextRunsFirst != null && byFirst.compare(first, nextRunsFirst) == 0;
  }

  private @Nullable UnsafeRow read() {
    return rows.hasNext() ? ((UnsafeRow) rows.next()).copy() : null;
  }
}
