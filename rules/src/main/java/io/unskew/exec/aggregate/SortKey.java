package io.unskew.exec.aggregate;

import java.util.function.ToLongFunction;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.AnsiIntervalType;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.ShortType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators;

/** Maps values to longs so that a greater value never gets a smaller long. */
final class SortKey {
  private SortKey() {}

  /** Reads column 0 of a row, of a type that percentile accepts. */
  static ToLongFunction<UnsafeRow> of(DataType type) {
    if (type instanceof ByteType) {
      return row -> row.getByte(0);
    } else if (type instanceof ShortType) {
      return row -> row.getShort(0);
    } else if (type instanceof FloatType) {
      return row -> ofDouble(row.getFloat(0));
    } else if (type instanceof DoubleType) {
      return row -> ofDouble(row.getDouble(0));
    } else if (type instanceof DecimalType decimal && !UnsafeRow.isFixedLength(type)) {
      return row -> ofDouble(row.getDecimal(0, decimal.precision(), decimal.scale()).toDouble());
    }
    return type.defaultSize() == Integer.BYTES ? row -> row.getInt(0) : row -> row.getLong(0);
  }

  /** Whether values are equal exactly when their keys are. */
  static boolean isExact(DataType type) {
    return type instanceof IntegralType
        || type instanceof DateType
        || type instanceof TimestampType
        || type instanceof TimestampNTZType
        || type instanceof AnsiIntervalType
        || (type instanceof DecimalType && UnsafeRow.isFixedLength(type));
  }

  /** Spark's sort prefix, which puts NaN last and equates the zeros, as a signed number. */
  private static long ofDouble(double value) {
    return PrefixComparators.DoublePrefixComparator.computePrefix(value) ^ Long.MIN_VALUE;
  }
}
