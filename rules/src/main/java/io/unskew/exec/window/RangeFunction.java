package io.unskew.exec.window;

import io.unskew.compat.Exprs;
import io.unskew.compat.PrivateStateAggregate;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.jspecify.annotations.Nullable;

/** Stands in for one of Spark's functions while a range is evaluated. */
abstract class RangeFunction extends PrivateStateAggregate {
  /** The function, the columns that it reads, and the evaluation that it is about to join. */
  record Call(Expression function, List<Attribute> input, Evaluation.Latest latest)
      implements Serializable {
    ResumableAggregate newAggregate() {
      return new ResumableAggregate(function, input);
    }
  }

  final Call call;
  private transient @Nullable Evaluation evaluation;
  private transient @Nullable ResumableAggregate aggregate;

  RangeFunction(Call call) {
    super(Exprs.bind(call.function(), call.input()));
    this.call = call;
  }

  abstract RangeFunction copy();

  /** Spark asks once for each pass, and {@code rdd.zip(rdd)} has two passes in one task. */
  @Override
  public final ImperativeAggregate withNewMutableAggBufferOffset(int offset) {
    RangeFunction fresh = copy();
    fresh.evaluation = call.latest().get();
    fresh.aggregate = call.newAggregate();
    return fresh;
  }

  final Evaluation evaluation() {
    return Objects.requireNonNull(evaluation);
  }

  final ResumableAggregate aggregate() {
    return Objects.requireNonNull(aggregate);
  }

  final @Nullable Object resultOf(ResumableAggregate shown) {
    try {
      return shown.result();
    } catch (RuntimeException error) {
      evaluation().raiseOrDefer(this, error);
      return null;
    }
  }
}
