package io.unskew.compat;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateMode;
import org.apache.spark.sql.catalyst.expressions.aggregate.Complete$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Final$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial$;
import org.apache.spark.sql.catalyst.expressions.aggregate.PartialMerge$;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.AggUtils;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import scala.Option;

/** Spark's three aggregate operators, built and inspected from Java. */
public final class Aggregates {
  public static final AggregateMode PARTIAL = Partial$.MODULE$;
  public static final AggregateMode PARTIAL_MERGE = PartialMerge$.MODULE$;
  public static final AggregateMode FINAL = Final$.MODULE$;
  public static final AggregateMode COMPLETE = Complete$.MODULE$;

  private Aggregates() {}

  /** The aggregate operators whose meaning is known; any other is left alone. */
  public static boolean isKnown(SparkPlan node) {
    return node instanceof HashAggregateExec
        || node instanceof ObjectHashAggregateExec
        || node instanceof SortAggregateExec;
  }

  public static List<AggregateFunction> functions(BaseAggregateExec aggregate) {
    return list(aggregate.aggregateExpressions()).stream()
        .map(AggregateExpression::aggregateFunction)
        .toList();
  }

  public static boolean allInMode(BaseAggregateExec aggregate, AggregateMode mode) {
    return list(aggregate.aggregateExpressions()).stream().allMatch(e -> e.mode().equals(mode));
  }

  /** Whether the function reads buffers rather than input rows. */
  public static boolean merges(AggregateExpression expression) {
    return expression.mode().equals(FINAL) || expression.mode().equals(PARTIAL_MERGE);
  }

  public static AggregateExpression with(
      AggregateExpression expression, AggregateFunction function, AggregateMode mode) {
    return new AggregateExpression(
        function, mode, expression.isDistinct(), expression.filter(), expression.resultId());
  }

  /**
   * Bytes that are safe to keep: {@code collect_set} may return an array that it writes to again.
   */
  public static <T> byte[] serialized(TypedImperativeAggregate<T> function, T buffer) {
    return function.serialize(buffer).clone();
  }

  /** Spark's usual pair of operators: the final aggregate, whose child is the partial one. */
  public static BaseAggregateExec twoPhase(
      List<? extends NamedExpression> grouping,
      List<AggregateExpression> functions,
      List<? extends NamedExpression> results,
      SparkPlan child) {
    SparkPlan last =
        AggUtils.planAggregateWithoutDistinct(
                seq(grouping), seq(functions), seq(results), new TwoPhaseInput(child))
            .head();
    SparkPlan partial = last.children().head().withNewChildren(seq(List.of(child)));
    return (BaseAggregateExec) last.withNewChildren(seq(List.of(partial)));
  }

  public static BaseAggregateExec partialOf(BaseAggregateExec twoPhase) {
    return (BaseAggregateExec) ((SparkPlan) twoPhase).children().head();
  }

  /** The same aggregate over another child, asking nothing of its partitioning. */
  public static SparkPlan over(BaseAggregateExec aggregate, SparkPlan child) {
    return like(
        aggregate,
        list(aggregate.groupingExpressions()),
        list(aggregate.aggregateExpressions()),
        list(aggregate.aggregateAttributes()),
        aggregate.initialInputBufferOffset(),
        list(aggregate.resultExpressions()),
        child);
  }

  /**
   * An aggregate of the same kind as {@code template} that asks nothing of its child's
   * partitioning, with the sort that it needs.
   */
  public static SparkPlan like(
      BaseAggregateExec template,
      List<? extends NamedExpression> grouping,
      List<AggregateExpression> functions,
      List<Attribute> functionResults,
      int firstBufferColumn,
      List<? extends NamedExpression> results,
      SparkPlan child) {
    SparkPlan input =
        template instanceof SortAggregateExec
            ? Plans.sorted(Exprs.ascending(Exprs.plain(grouping)), child)
            : child;
    // All three operators have this constructor.
    Object[] arguments = {
      Option.empty(),
      false,
      Option.empty(),
      seq(grouping),
      seq(functions),
      seq(functionResults),
      firstBufferColumn,
      seq(results),
      input
    };
    return ((SparkPlan) template).makeCopy(arguments);
  }

  /** Whether the function's phase returns its buffer rather than its result. */
  public static boolean writesBuffer(AggregateExpression expression) {
    return expression.mode().equals(PARTIAL) || expression.mode().equals(PARTIAL_MERGE);
  }

  /** Works on a copy: a function that has been used can no longer be sent to a task. */
  public static byte[] emptyBytes(TypedImperativeAggregate<?> function) {
    return serializedEmpty((TypedImperativeAggregate<?>) function.withNewMutableAggBufferOffset(0));
  }

  private static <T> byte[] serializedEmpty(TypedImperativeAggregate<T> function) {
    return serialized(function, function.createAggregationBuffer());
  }
}
