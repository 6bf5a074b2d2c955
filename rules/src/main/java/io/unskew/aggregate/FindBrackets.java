package io.unskew.aggregate;

import io.unskew.compat.ObjectAggregate;
import java.util.function.ToLongFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/** Aggregates percentile buffers to the {@link Outline#brackets} of the wanted fractions. */
final class FindBrackets extends ObjectAggregate<Outline> {
  private final DataType valueType;
  private final double[] fractions;

  FindBrackets(Expression buffer, DataType valueType, double[] fractions) {
    this(buffer, valueType, fractions, 0, 0);
  }

  private FindBrackets(
      Expression buffer,
      DataType valueType,
      double[] fractions,
      int bufferOffset,
      int inputOffset) {
    super(buffer, bufferOffset, inputOffset);
    this.valueType = valueType;
    this.fractions = fractions;
  }

  double resultBytes() {
    return 2.0 * Long.BYTES * fractions.length;
  }

  @Override
  public Outline createAggregationBuffer() {
    return new Outline();
  }

  @Override
  public Outline update(Outline outline, InternalRow row) {
    byte[] buffer = (byte[]) child().eval(row);
    ToLongFunction<UnsafeRow> key = SortKey.of(valueType);
    WeightedKeys keys = new WeightedKeys(CountedValues.maxEntries(buffer));
    for (CountedValues values = new CountedValues(buffer); values.advance(); ) {
      keys.add(key.applyAsLong(values.entry()), values.count());
    }
    outline.add(keys);
    return outline;
  }

  @Override
  public Outline merge(Outline outline, Outline other) {
    outline.add(other);
    return outline;
  }

  @Override
  public Object eval(Outline outline) {
    return UnsafeArrayData.fromPrimitiveArray(outline.brackets(fractions));
  }

  @Override
  public byte[] serialize(Outline outline) {
    return outline.serialize();
  }

  @Override
  public Outline deserialize(byte[] bytes) {
    return Outline.deserialize(bytes);
  }

  @Override
  public DataType dataType() {
    return new ArrayType(DataTypes.LongType, false);
  }

  @Override
  public boolean nullable() {
    return false;
  }

  @Override
  public String prettyName() {
    return "brackets";
  }

  @Override
  protected FindBrackets with(Expression newChild, int newBuffer, int newInput) {
    return new FindBrackets(newChild, valueType, fractions, newBuffer, newInput);
  }
}
