package io.unskew.exec.aggregate;

import io.unskew.compat.Exprs;
import io.unskew.exec.RowFunction;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** How one function's buffer is cut into slices of disjoint values, and what a slice comes to. */
public abstract class ValueDivision extends RowFunction {
  private final DataType valueType;
  private transient @Nullable UnsafeProjection hash;

  ValueDivision(String name, DataType valueType) {
    super(name);
    this.valueType = valueType;
  }

  /** One buffer for each slice; null for a slice without values. */
  abstract byte[][] slice(byte[] buffer, int slices);

  /** Reduces all buffers of one slice of one group to a value of {@link #reducedType}. */
  abstract Object reduce(List<byte[]> buffers);

  public DataType reducedType() {
    return DataTypes.BinaryType;
  }

  /** One buffer with the values of all these. */
  abstract byte[] merged(List<byte[]> buffers);

  /** The argument is a buffer of {@link CollectSlice}. */
  @Override
  public final Object apply(InternalRow arguments) {
    return reduce(CollectSlice.buffersIn(arguments.getBinary(0)));
  }

  final DataType valueType() {
    return valueType;
  }

  /** The slice of the value in column 0. Values that Spark may count as one share a slice. */
  final int sliceOf(InternalRow value, int slices) {
    if (hash == null) {
      Expression column = new BoundReference(0, valueType, true);
      hash = Exprs.projection(List.of(Exprs.independentHash(List.of(column))), List.of());
    }
    return Math.floorMod(hash.apply(value).getInt(0), slices);
  }

  /** The buffer of {@code collect_set} is a row that holds an array. */
  static ArrayData elements(byte[] buffer) {
    UnsafeRow row = new UnsafeRow(1);
    row.pointTo(buffer, buffer.length);
    return row.getArray(0);
  }

  /** Merges by the function's own rules, which decide for example whether NaN equals NaN. */
  static <T> T merge(TypedImperativeAggregate<T> function, List<byte[]> buffers) {
    T merged = function.createAggregationBuffer();
    for (byte[] buffer : buffers) {
      merged = function.merge(merged, function.deserialize(buffer));
    }
    return merged;
  }
}
