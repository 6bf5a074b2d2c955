package io.unskew.exec.aggregate;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.expressions.SortArray;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** Slices of a set are disjoint, so their sizes add up and their union needs no hashing. */
public final class SetDivision extends ValueDivision {
  /** What the query needs of the set. */
  public enum Use {
    SIZE,
    ELEMENTS_IN_ANY_ORDER,
    SET
  }

  private final CollectSet function;
  public final Use use;
  private final @Nullable Word word;
  private transient @Nullable UnsafeProjection toBuffer;

  public SetDivision(CollectSet function, Use use) {
    super(use == Use.SIZE ? "count_distinct" : "distinct", function.bufferElementType());
    this.function = function;
    this.use = use;
    this.word = UnboxedCollect.wordOf(function).orElse(null);
  }

  /** How {@code results} use the set that is named {@code set}. */
  public static Use useOf(CollectSet function, Attribute set, List<Expression> results) {
    if (Exprs.isOnlyUnder(Size.class::isInstance, set, results)) {
      return Use.SIZE;
    }
    boolean isStoredAsList =
        function.bufferElementType().equals(function.child().dataType())
            && !((ArrayType) function.dataType()).containsNull();
    return isStoredAsList
            && Exprs.isOnlyUnder(e -> e instanceof Size || e instanceof SortArray, set, results)
        ? Use.ELEMENTS_IN_ANY_ORDER
        : Use.SET;
  }

  @Override
  public DataType reducedType() {
    return use == Use.SIZE ? DataTypes.LongType : DataTypes.BinaryType;
  }

  @Override
  byte[][] slice(byte[] buffer, int slices) {
    ArrayData elements = elements(buffer);
    if (word != null) {
      return sliceUnboxed(elements, slices, word);
    }
    Object[] values = new Object[elements.numElements()];
    int[] sliceOfValue = new int[values.length];
    int[] sizes = new int[slices];
    InternalRow one = new GenericInternalRow(1);
    for (int i = 0; i < values.length; i++) {
      values[i] = elements.get(i, valueType());
      one.update(0, values[i]);
      sliceOfValue[i] = sliceOf(one, slices);
      sizes[sliceOfValue[i]]++;
    }
    Object[][] sliced = Arrays.stream(sizes).mapToObj(Object[]::new).toArray(Object[][]::new);
    for (int i = 0; i < values.length; i++) {
      sliced[sliceOfValue[i]][--sizes[sliceOfValue[i]]] = values[i];
    }
    return Arrays.stream(sliced)
        .map(s -> s.length == 0 ? null : toBuffer(new GenericArrayData(s)))
        .toArray(byte[][]::new);
  }

  private byte[][] sliceUnboxed(ArrayData elements, int slices, Word word) {
    LongStream.Builder[] sliced =
        Stream.generate(LongStream::builder).limit(slices).toArray(LongStream.Builder[]::new);
    for (int i = 0; i < elements.numElements(); i++) {
      long key = word.keyIn(elements, i);
      sliced[Math.floorMod(XXH64.hashLong(key, 0), slices)].add(key);
    }
    return Arrays.stream(sliced)
        .map(slice -> slice.build().toArray())
        .map(keys -> keys.length == 0 ? null : toBuffer(word.arrayOf(keys)))
        .toArray(byte[][]::new);
  }

  private byte[] toBuffer(ArrayData values) {
    if (toBuffer == null) {
      toBuffer = Exprs.projection(List.of(new ArrayType(valueType(), true)));
    }
    InternalRow row = new GenericInternalRow(new Object[] {values});
    return toBuffer.apply(row).copy().getBytes();
  }

  @Override
  Object reduce(List<byte[]> buffers) {
    if (use != Use.SIZE) {
      return merged(buffers);
    }
    return word != null ? countUnboxed(buffers, word) : (long) merge(function, buffers).size();
  }

  @Override
  byte[] merged(List<byte[]> buffers) {
    return Aggregates.serialized(function, merge(function, buffers));
  }

  private long countUnboxed(List<byte[]> buffers, Word word) {
    List<ArrayData> arrays = buffers.stream().map(ValueDivision::elements).toList();
    WeightedKeys keys = new WeightedKeys(arrays.stream().mapToInt(ArrayData::numElements).sum());
    for (ArrayData array : arrays) {
      for (int i = 0; i < array.numElements(); i++) {
        keys.add(word.keyIn(array, i), 1);
      }
    }
    return keys.combine().size();
  }
}
