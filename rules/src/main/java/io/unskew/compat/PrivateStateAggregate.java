package io.unskew.compat;

import static io.unskew.compat.Scala.seq;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/**
 * An aggregate function, written in Java, that holds its state in its own fields and not in Spark's
 * buffer. That suits a window frame, which aggregates one group at a time.
 */
public abstract class PrivateStateAggregate extends ImperativeAggregate implements Serializable {
  private final Expression wrapped;

  protected PrivateStateAggregate(Expression wrapped) {
    this.wrapped = wrapped;
  }

  @Override
  public final scala.collection.immutable.List<Expression> children() {
    return seq(List.of(wrapped));
  }

  // Spark only ever binds the child to the input, which the private state does for itself.
  @SuppressWarnings("MissingOverride")
  public final Expression withNewChildrenInternal(scala.collection.IndexedSeq<Expression> next) {
    return this;
  }

  @SuppressWarnings("MissingOverride")
  public final Expression withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<Expression> next) {
    return this;
  }

  @Override
  public final DataType dataType() {
    return wrapped.dataType();
  }

  @Override
  public final boolean nullable() {
    return wrapped.nullable();
  }

  @Override
  public final StructType aggBufferSchema() {
    return new StructType();
  }

  @Override
  public final scala.collection.immutable.List<AttributeReference> aggBufferAttributes() {
    return seq();
  }

  @Override
  public final scala.collection.immutable.List<AttributeReference> inputAggBufferAttributes() {
    return seq();
  }

  @Override
  public final int mutableAggBufferOffset() {
    return 0;
  }

  @Override
  public final int inputAggBufferOffset() {
    return 0;
  }

  @Override
  public final ImperativeAggregate withNewInputAggBufferOffset(int offset) {
    return this;
  }

  @Override
  public final void merge(InternalRow buffer, InternalRow other) {
    throw new UnsupportedOperationException("Window frames do not merge");
  }

  @Override
  public final int productArity() {
    return 1;
  }

  @Override
  public final Object productElement(int index) {
    return wrapped;
  }

  @Override
  public final boolean canEqual(Object other) {
    return other == this;
  }
}
