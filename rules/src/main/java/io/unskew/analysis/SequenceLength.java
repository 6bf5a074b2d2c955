package io.unskew.analysis;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CollectionGenerator;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Sequence;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.expressions.UnixDate;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.IntegralType;

/**
 * About how many rows an exploded {@code sequence} makes of one. No size in bytes shows that.
 *
 * @param source the shuffle or scan that the sequence's ends come from
 * @param value a double over the source's columns, which raises no error
 */
public record SequenceLength(SparkPlan source, Expression value) {
  /** Empty unless the node explodes a sequence of integers or dates whose ends can be traced. */
  public static Optional<SequenceLength> of(SparkPlan node) {
    if (!(node instanceof GenerateExec generate
        && generate.generator() instanceof CollectionGenerator)) {
      return Optional.empty();
    }
    SparkPlan below = generate.child();
    Expression array = ((Expression) generate.generator()).children().head();
    while (!(array instanceof Sequence) && Plans.projectsOrFilters(below)) {
      array = definition(array, below);
      below = below.children().head();
    }
    if (!(array instanceof Sequence sequence)
        || !Lineage.isCheap(sequence.start())
        || !Lineage.isCheap(sequence.stop())
        || !(sequence.start().dataType() instanceof IntegralType
            || sequence.start().dataType() instanceof DateType)) {
      return Optional.empty();
    }
    double step =
        sequence.stepOpt().isDefined()
                && sequence.stepOpt().get() instanceof Literal given
                && sequence.start().dataType() instanceof IntegralType
                && given.value() instanceof Number number
            ? number.doubleValue()
            : 1;
    Expression span = new Subtract(number(sequence.stop()), number(sequence.start()));
    return trace(
        below,
        new Add(
            new Multiply(span, new Literal(1 / step, DataTypes.DoubleType)),
            new Literal(1.0, DataTypes.DoubleType)));
  }

  private static Expression definition(Expression column, SparkPlan node) {
    return Exprs.collect(list(node.expressions()), Alias.class).stream()
        .filter(alias -> alias.toAttribute().semanticEquals(column))
        .map(Alias::child)
        .findFirst()
        .orElse(column);
  }

  private static Expression number(Expression end) {
    return Exprs.cast(
        end.dataType() instanceof DateType ? new UnixDate(end) : end, DataTypes.DoubleType);
  }

  private static Optional<SequenceLength> trace(SparkPlan node, Expression length) {
    if (node instanceof Exchange || node.children().isEmpty()) {
      return Optional.of(new SequenceLength(node, new TryEval(length)));
    }
    Expression own =
        Aggregates.isKnown(node) ? overBuffers((BaseAggregateExec) node, length) : length;
    return Plans.children(node).stream()
        .flatMap(child ->
            Lineage.inTermsOf(child, node, own).flatMap(traced -> trace(child, traced)).stream())
        .findFirst();
  }

  /** The partial results of a group's map tasks add up to its count or sum, and exceed its span. */
  private static Expression overBuffers(BaseAggregateExec aggregate, Expression length) {
    Expression traced =
        Exprs.replace(
            length,
            part -> part instanceof Attribute ? definition(part, (SparkPlan) aggregate) : part);
    for (AggregateExpression call : list(aggregate.aggregateExpressions())) {
      AggregateFunction function = call.aggregateFunction();
      if (function instanceof Count
          || function instanceof Sum
          || function instanceof Min
          || function instanceof Max) {
        traced =
            Exprs.replace(
                traced,
                part ->
                    part.semanticEquals(call.resultAttribute())
                        ? function.inputAggBufferAttributes().head()
                        : part);
      }
    }
    return traced;
  }
}
