package io.unskew.exec.join;

import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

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

  /** The rows of a join that has no keys. */
  static BufferedSide of(KeyRows all) {
    return streamed -> all;
  }
}
