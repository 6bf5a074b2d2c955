package io.unskew.exec.join;

import io.unskew.compat.SpillableRows;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** Gives each streamed row the buffered rows of its key. */
interface BufferedSide {
  /** Valid until the next call. Null if there are none. */
  @Nullable KeyRows rowsFor(InternalRow streamed);

  /**
   * For a full outer join: the next buffered row that is known to have no match now that {@code
   * streamed} has come, or null. At the end of the streamed rows that is null.
   */
  default @Nullable InternalRow nextUnmatched(@Nullable InternalRow streamed) {
    return null;
  }

  /** Whether no later streamed row can have a match. */
  default boolean isExhausted() {
    return false;
  }

  /** Frees its memory, since the task may go on to another partition. */
  default void close() {}

  /** The rows of a join that has no keys. */
  static BufferedSide of(KeyRows all) {
    return streamed -> all;
  }

  /** The same, for rows that are read from a plan. */
  static BufferedSide of(Iterator<InternalRow> rows) {
    SpillableRows buffer = new SpillableRows();
    while (rows.hasNext()) {
      buffer.add(rows.next());
    }
    KeyRows all = new KeyRows(() -> buffer.from(0));
    return new BufferedSide() {
      @Override
      public KeyRows rowsFor(InternalRow streamed) {
        return all;
      }

      @Override
      public void close() {
        buffer.clear();
      }
    };
  }
}
