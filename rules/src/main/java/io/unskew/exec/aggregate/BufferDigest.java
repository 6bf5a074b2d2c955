package io.unskew.exec.aggregate;

import io.unskew.exec.RowFunction;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * A hash of the values in a buffer of percentile, mode or collect_set, whatever their order there.
 */
public final class BufferDigest extends RowFunction {
  private final @Nullable DataType elementOfSet;

  public BufferDigest(AggregateFunction function) {
    super("digest");
    this.elementOfSet = function instanceof CollectSet set ? set.bufferElementType() : null;
  }

  @Override
  public Object apply(InternalRow arguments) {
    long sum = 0;
    if (elementOfSet == null) {
      for (CountedValues values = new CountedValues(arguments.getBinary(0)); values.advance(); ) {
        sum += values.entry().hashCode();
      }
    } else {
      ArrayData elements = ValueDivision.elements(arguments.getBinary(0));
      for (int i = 0; i < elements.numElements(); i++) {
        sum += XXH64.hashInt(Arrays.deepHashCode(new Object[] {elements.get(i, elementOfSet)}), 0);
      }
    }
    return sum;
  }
}
