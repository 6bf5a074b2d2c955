package io.unskew.exec.aggregate;

import io.unskew.compat.ObjectAggregate;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/** Aggregates percentile buffers to the {@link RankSketch#brackets} of the wanted fractions. */
public final class FindBrackets extends ObjectAggregate<RankSketch> {
  private final DataType valueType;
  private final double[] fractions;

  public FindBrackets(Expression buffer, DataType valueType, double[] fractions) {
    super(buffer);
    this.valueType = valueType;
    this.fractions = fractions;
  }

  public double resultBytes() {
    return 2.0 * Long.BYTES * fractions.length;
  }

  @Override
  public RankSketch createAggregationBuffer() {
    return new RankSketch();
  }

  @Override
  public RankSketch update(RankSketch sketch, InternalRow row) {
    byte[] buffer = (byte[]) child().eval(row);
    sketch.add(CountedValues.keysIn(buffer, SortKey.of(valueType)));
    return sketch;
  }

  @Override
  public RankSketch merge(RankSketch sketch, RankSketch other) {
    sketch.add(other);
    return sketch;
  }

  @Override
  public Object eval(RankSketch sketch) {
    return UnsafeArrayData.fromPrimitiveArray(sketch.brackets(fractions));
  }

  @Override
  public byte[] serialize(RankSketch sketch) {
    return sketch.serialize();
  }

  @Override
  public RankSketch deserialize(byte[] bytes) {
    return RankSketch.deserialize(bytes);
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
  protected FindBrackets over(Expression newChild) {
    return new FindBrackets(newChild, valueType, fractions);
  }
}
