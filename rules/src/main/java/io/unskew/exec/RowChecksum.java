package io.unskew.exec;

import io.unskew.compat.Exprs;
import java.io.Serializable;
import java.util.List;
import java.util.function.LongConsumer;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * A checksum of some values of each row.
 *
 * @param seesOrder whether the same rows in another order have another checksum
 */
public record RowChecksum(
    List<? extends Expression> values, List<Attribute> input, boolean seesOrder)
    implements Serializable {
  /** Passes the rows through, and gives their checksum to {@code atEnd}. */
  Iterator<InternalRow> over(Iterator<InternalRow> rows, LongConsumer atEnd) {
    UnsafeProjection select = values.equals(input) ? null : Exprs.projection(values, input);
    return new AbstractIterator<>() {
      private long sum;

      @Override
      public boolean hasNext() {
        boolean hasNext = rows.hasNext();
        if (!hasNext) {
          atEnd.accept(sum);
        }
        return hasNext;
      }

      @Override
      public InternalRow next() {
        UnsafeRow row = (UnsafeRow) rows.next();
        UnsafeRow summed = select == null ? row : select.apply(row);
        sum +=
            XXH64.hashUnsafeWords(
                summed.getBaseObject(),
                summed.getBaseOffset(),
                summed.getSizeInBytes(),
                seesOrder ? sum : 0);
        return row;
      }
    };
  }
}
