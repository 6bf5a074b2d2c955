package io.unskew.exec.window;

import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Exprs;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.MutableProjection;

/** Compares rows and their bounds for one edge of a RANGE frame. Its results are its own copies. */
final class EdgeOrder {
  private final FrameNeeds.Edge edge;
  private final Expression[] values;
  private final Expression[] bounds;
  private final MutableProjection value;
  private final MutableProjection bound;
  private final Comparator<InternalRow> ordering;

  EdgeOrder(FrameNeeds.Edge edge, List<Attribute> input) {
    this.edge = edge;
    this.values = bind(Exprs.keysOf(edge.order()), input);
    this.bounds = bind(edge.bound(), input);
    this.bound = MutableProjection.create(seq(edge.bound()), seq(input));
    this.value = MutableProjection.create(seq(Exprs.keysOf(edge.order())), seq(input));
    this.ordering = Exprs.orderingOfColumns(edge.order(), 0);
  }

  FrameNeeds.Edge edge() {
    return edge;
  }

  InternalRow valueOf(InternalRow row) {
    return evaluate(values, row);
  }

  InternalRow boundOf(InternalRow row) {
    return evaluate(bounds, row);
  }

  /** For every row of a range: compiled, and valid only until the next call. */
  InternalRow passingBoundOf(InternalRow row) {
    return bound.apply(row);
  }

  InternalRow passingValueOf(InternalRow row) {
    return value.apply(row);
  }

  int compare(InternalRow left, InternalRow right) {
    return ordering.compare(left, right);
  }

  boolean arePeers(InternalRow left, InternalRow right) {
    return compare(valueOf(left), passingValueOf(right)) == 0;
  }

  private static Expression[] bind(List<Expression> expressions, List<Attribute> input) {
    return expressions.stream().map(e -> Exprs.bind(e, input)).toArray(Expression[]::new);
  }

  // Not an unsafe row: a decimal bound may have more digits than its type.
  private static InternalRow evaluate(Expression[] expressions, InternalRow row) {
    return new GenericInternalRow(Arrays.stream(expressions).map(e -> e.eval(row)).toArray());
  }
}
