package io.unskew.exec.aggregate;

import java.util.Arrays;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.execution.columnar.DOUBLE;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;

/** A type whose values are kept as longs, in the same order, with nothing lost. */
public enum Word {
  INT,
  LONG,
  DECIMAL,
  DOUBLE;

  /** The keys of the two zeros of a double, which Spark sorts as equal. */
  static final long NEGATIVE_ZERO = -1;

  static final long ZERO = 0;

  public static Optional<Word> of(DataType type) {
    if (type instanceof DoubleType) {
      return Optional.of(DOUBLE);
    } else if (!SortKey.isExact(type) || type.defaultSize() < Integer.BYTES) {
      return Optional.empty();
    }
    return Optional.of(
        type instanceof DecimalType ? DECIMAL : type.defaultSize() == Integer.BYTES ? INT : LONG);
  }

  long keyOf(Object value) {
    return switch (this) {
      case INT, LONG -> ((Number) value).longValue();
      case DECIMAL -> ((Decimal) value).toUnscaledLong();
      case DOUBLE -> flipNegative(Double.doubleToLongBits((Double) value));
    };
  }

  /** Reads column 0 of an unsafe row. */
  long keyIn(UnsafeRow row) {
    return this == INT ? row.getInt(0) : this == DOUBLE ? keyOf(row.getDouble(0)) : row.getLong(0);
  }

  long keyIn(ArrayData array, int index) {
    return this == INT ? array.getInt(index) : array.getLong(index);
  }

  /** The eight bytes that an unsafe row holds for the value. */
  long fieldOf(long key) {
    return this == INT ? key & 0xFFFF_FFFFL : this == DOUBLE ? flipNegative(key) : key;
  }

  /** Not for doubles. */
  UnsafeArrayData arrayOf(long[] keys) {
    return this == INT
        ? UnsafeArrayData.fromPrimitiveArray(
            Arrays.stream(keys).mapToInt(key -> (int) key).toArray())
        : UnsafeArrayData.fromPrimitiveArray(keys);
  }

  private static long flipNegative(long bits) {
    return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
  }
}
