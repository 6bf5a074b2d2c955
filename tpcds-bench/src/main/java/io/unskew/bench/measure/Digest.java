package io.unskew.bench.measure;

import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * A summary of an answer that does not depend on the order of its rows.
 *
 * <p>Row hashes are summed twice: with and without the finite floating-point values. Those values
 * are also summed, in buckets chosen by their column and the rest of their row, so that rounding
 * passes but a value that is wrong or in the wrong row does not.
 */
final class Digest implements Serializable {
  private static final int BUCKETS = 1024;

  private long exactHashes;
  private long floatHashes;
  private final double[] sums = new double[BUCKETS];
  private final double[] magnitudes = new double[BUCKETS];

  private long rowHash;
  private double[] rowFloats = new double[4];
  private int rowFloatCount;

  /** Reads the rows straight off the query's plan: an aggregate on top would change that plan. */
  static Digest of(Dataset<Row> query) {
    QueryExecution execution = query.queryExecution();
    StructType schema = query.schema();
    return SQLExecution.withNewExecutionId(
        execution,
        Option.apply("digest"),
        () ->
            execution
                .toRdd()
                .toJavaRDD()
                .aggregate(new Digest(), (digest, row) -> digest.add(row, schema), Digest::merge));
  }

  private Digest add(InternalRow row, StructType schema) {
    rowHash = 0;
    rowFloatCount = 0;
    read(row, schema);
    exactHashes += rowHash;
    for (int i = 0; i < rowFloatCount; i++) {
      int bucket = Math.floorMod(XXH64.hashInt(i, rowHash), BUCKETS);
      sums[bucket] += rowFloats[i];
      magnitudes[bucket] += Math.abs(rowFloats[i]);
    }
    for (int i = 0; i < rowFloatCount; i++) {
      mix(Double.doubleToLongBits(rowFloats[i]));
    }
    floatHashes += rowHash;
    return this;
  }

  private void read(@Nullable Object value, DataType type) {
    mix(value == null ? 0 : 1);
    if (value instanceof InternalRow row && type instanceof StructType struct) {
      StructField[] fields = struct.fields();
      for (int i = 0; i < fields.length; i++) {
        read(row.get(i, fields[i].dataType()), fields[i].dataType());
      }
    } else if (value instanceof ArrayData array && type instanceof ArrayType arrayType) {
      readElements(array, arrayType.elementType());
    } else if (value instanceof MapData map && type instanceof MapType mapType) {
      readElements(map.keyArray(), mapType.keyType());
      readElements(map.valueArray(), mapType.valueType());
    } else if (value instanceof Double || value instanceof Float) {
      readFloat(((Number) value).doubleValue());
    } else if (value instanceof Number whole) {
      mix(whole.longValue());
    } else if (value instanceof Decimal decimal) {
      mix(decimal.toJavaBigDecimal().stripTrailingZeros().hashCode());
    } else if (value != null) {
      mix(value instanceof byte[] bytes ? Arrays.hashCode(bytes) : value.hashCode());
    }
  }

  private void readElements(ArrayData array, DataType type) {
    mix(array.numElements());
    for (int i = 0; i < array.numElements(); i++) {
      read(array.isNullAt(i) ? null : array.get(i, type), type);
    }
  }

  private void readFloat(double value) {
    if (!Double.isFinite(value)) {
      mix(Double.doubleToLongBits(value));
      return;
    }
    if (rowFloatCount == rowFloats.length) {
      rowFloats = Arrays.copyOf(rowFloats, 2 * rowFloatCount);
    }
    rowFloats[rowFloatCount++] = value;
  }

  private void mix(long bits) {
    rowHash = XXH64.hashLong(bits, rowHash);
  }

  private Digest merge(Digest other) {
    exactHashes += other.exactHashes;
    floatHashes += other.floatHashes;
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
      sums[bucket] += other.sums[bucket];
      magnitudes[bucket] += other.magnitudes[bucket];
    }
    return this;
  }

  Agreement compare(Digest reference, double tolerance) {
    if (exactHashes != reference.exactHashes) {
      return Agreement.DIFFERENT;
    }
    if (floatHashes == reference.floatHashes) {
      return Agreement.IDENTICAL;
    }
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
      if (Math.abs(sums[bucket] - reference.sums[bucket])
          > tolerance * reference.magnitudes[bucket]) {
        return Agreement.DIFFERENT;
      }
    }
    return Agreement.CLOSE;
  }
}
