package io.unskew.exec;

import java.util.function.ToIntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** The rows that one task writes to a shuffle, each with its destination. */
public interface RoutedRows {
  /** Null at the end. The row is only valid until the next call. */
  @Nullable UnsafeRow nextRow();

  /** Where the row that was just returned goes. */
  int destination();

  /** Whether the rows of a destination come one after the other. */
  default boolean isGrouped() {
    return false;
  }

  static RoutedRows of(Iterator<InternalRow> rows, ToIntFunction<InternalRow> route) {
    return new RoutedRows() {
      private int destination;

      @Override
      public @Nullable UnsafeRow nextRow() {
        if (!rows.hasNext()) {
          return null;
        }
        InternalRow row = rows.next();
        destination = route.applyAsInt(row);
        return (UnsafeRow) row;
      }

      @Override
      public int destination() {
        return destination;
      }
    };
  }
}
