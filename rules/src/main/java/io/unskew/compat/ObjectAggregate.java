package io.unskew.compat;

import static io.unskew.compat.Scala.seq;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;

/** An aggregate function of one argument, written in Java, whose state is an object. */
public abstract class ObjectAggregate<T> extends TypedImperativeAggregate<T>
    implements Serializable {
  private final Expression child;
  private int bufferOffset;
  private int inputOffset;

  protected ObjectAggregate(Expression child) {
    this.child = child;
  }

  protected abstract ObjectAggregate<T> over(Expression newChild);

  private ObjectAggregate<T> with(Expression newChild, int newBuffer, int newInput) {
    ObjectAggregate<T> copy = over(newChild);
    copy.bufferOffset = newBuffer;
    copy.inputOffset = newInput;
    return copy;
  }

  protected final Expression child() {
    return child;
  }

  @Override
  public final scala.collection.immutable.List<Expression> children() {
    return seq(List.of(child));
  }

  // One of these two overrides Spark's method, depending on the Scala version.
  @SuppressWarnings("MissingOverride")
  public final Expression withNewChildrenInternal(scala.collection.IndexedSeq<Expression> next) {
    return with(next.head(), bufferOffset, inputOffset);
  }

  @SuppressWarnings("MissingOverride")
  public final Expression withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<Expression> next) {
    return with(next.head(), bufferOffset, inputOffset);
  }

  @Override
  public final int mutableAggBufferOffset() {
    return bufferOffset;
  }

  @Override
  public final int inputAggBufferOffset() {
    return inputOffset;
  }

  @Override
  public final ImperativeAggregate withNewMutableAggBufferOffset(int offset) {
    return with(child, offset, inputOffset);
  }

  @Override
  public final ImperativeAggregate withNewInputAggBufferOffset(int offset) {
    return with(child, bufferOffset, offset);
  }

  @Override
  public final int productArity() {
    return 1;
  }

  @Override
  public final Object productElement(int index) {
    return child;
  }

  @Override
  public final boolean canEqual(Object other) {
    return other == this;
  }
}
