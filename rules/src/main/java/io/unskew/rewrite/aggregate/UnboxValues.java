package io.unskew.rewrite.aggregate;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.FunctionTraits;
import io.unskew.analysis.OrderSensitivity;
import io.unskew.analysis.RoughSize;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.cost.CostModel;
import io.unskew.cost.OperatorCosts;
import io.unskew.exec.aggregate.ManyGroupsExec;
import io.unskew.exec.aggregate.UnboxedCollect;
import io.unskew.exec.aggregate.UnboxedCounts;
import io.unskew.exec.aggregate.Word;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Collect;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectList;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.sql.catalyst.expressions.aggregate.PercentileBase;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;

/**
 * Gives the functions that keep every value of a group unboxed states. The buffers stay Spark's, so
 * each phase is decided by itself, and the one before the shuffle needs no statistics.
 */
public final class UnboxValues {
  /** Spark writes this much for a value of a percentile, and less for one of a list. */
  private static final double BYTES_PER_VALUE = 28;

  private UnboxValues() {}

  /** The calls that can be unboxed. */
  public static List<ExprId> callsIn(ObjectHashAggregateExec aggregate) {
    return list(aggregate.aggregateExpressions()).stream()
        .filter(call -> unboxed(aggregate, call).isPresent())
        .map(AggregateExpression::resultId)
        .toList();
  }

  /** Empty unless it is worthwhile. */
  public static OptionalDouble savedNanos(ObjectHashAggregateExec aggregate) {
    RoughSize input = RoughSize.of(aggregate);
    double saved =
        Math.max(input.rows(), input.bytes() / BYTES_PER_VALUE)
            * OperatorCosts.OBJECT_UPDATE.stock();
    return saved > CostModel.MIN_SAVED_NANOS || Settings.of(aggregate.conf()).isOn(Settings.FORCE)
        ? OptionalDouble.of(saved)
        : OptionalDouble.empty();
  }

  public static SparkPlan apply(ObjectHashAggregateExec aggregate) {
    ObjectHashAggregateExec swapped =
        (ObjectHashAggregateExec)
            aggregate.mapExpressions(part ->
                part instanceof AggregateExpression call
                    ? unboxed(aggregate, call)
                        .map(function -> Aggregates.with(call, function, call.mode()))
                        .orElse(call)
                    : part);
    boolean canRegroup =
        aggregate.groupingExpressions().nonEmpty()
            && Aggregates.allInMode(aggregate, Aggregates.PARTIAL)
            && Plans.isDeterministic(aggregate)
            && list(aggregate.aggregateExpressions()).stream()
                .allMatch(call ->
                    unboxed(aggregate, call).isPresent()
                        || isSmallAndExact(call.aggregateFunction()));
    return canRegroup ? new ManyGroupsExec(swapped) : swapped;
  }

  private static boolean isSmallAndExact(AggregateFunction function) {
    return function instanceof DeclarativeAggregate && FunctionTraits.of(function).repeatsExactly();
  }

  private static Optional<AggregateFunction> unboxed(
      ObjectHashAggregateExec aggregate, AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    if (!Settings.of(aggregate.conf()).isOn(Settings.AGGREGATE)
        || Plans.hasExpression(aggregate, PlanExpression.class::isInstance)) {
      return Optional.empty();
    } else if (function instanceof PercentileBase percentile
        && percentile.frequencyExpression() instanceof Literal weight
        && Objects.equals(weight.value(), 1L)) {
      return Word.of(percentile.child().dataType())
          .map(word ->
              new UnboxedCounts(
                  percentile.child(), percentile, word, NarrowPercentiles.fractions(percentile)));
    } else if (function instanceof Mode mode && FunctionTraits.of(mode).repeatsExactly()) {
      return Word.of(mode.child().dataType())
          .filter(word -> word != Word.DOUBLE)
          .map(word -> new UnboxedCounts(mode.child(), mode, word, null));
    } else if ((function instanceof CollectList || function instanceof CollectSet)
        && OrderSensitivity.hidesOrder(aggregate, call)) {
      Collect<?> collect = (Collect<?>) function;
      return UnboxedCollect.wordOf(collect)
          .map(word -> new UnboxedCollect(collect.child(), collect, word));
    }
    return Optional.empty();
  }
}
