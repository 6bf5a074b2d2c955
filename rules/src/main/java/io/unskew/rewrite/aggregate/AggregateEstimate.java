package io.unskew.rewrite.aggregate;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.FunctionTraits;
import io.unskew.analysis.ShuffleInput;
import io.unskew.compat.Aggregates;
import io.unskew.cost.Estimate;
import io.unskew.cost.FunctionCosts;
import io.unskew.cost.OperatorCosts;
import io.unskew.cost.OperatorCosts.Cost;
import io.unskew.rewrite.OperatorRewrite;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;

/** Estimates one phase of an aggregation. */
final class AggregateEstimate {

  /** A row adds about this much to the buffer of a function that keeps its values. */
  private static final double BYTES_PER_VALUE = 24;

  private AggregateEstimate() {}

  static boolean readsShuffledBuffers(OperatorRewrite step) {
    return shuffledBuffers(step).isPresent();
  }

  /** The shuffle of partial aggregates that {@code step} reads, if that is all it does. */
  static Optional<ShuffleInput> shuffledBuffers(OperatorRewrite step) {
    SparkPlan node = step.node();
    return ShuffleInput.of(node instanceof SortExec sort ? sort.child() : node)
        .filter(ShuffleInput::isCombined);
  }

  static Estimate of(BaseAggregateExec aggregate, OperatorRewrite child, int shuffleKeys) {
    Estimate input = FunctionCosts.after((SparkPlan) aggregate, child.estimate());
    boolean manyGroups = aggregate.groupingExpressions().size() > shuffleKeys;
    Cost perRow =
        manyGroups
            ? OperatorCosts.MANY_GROUPS
            : aggregate instanceof SortAggregateExec
                ? OperatorCosts.SORT_BASED_GROUPS
                : OperatorCosts.FEW_GROUPS;
    Estimate estimate = input.plusPerRow(perRow.stock(), perRow.piecewise());
    List<AggregateExpression> objects =
        list(aggregate.aggregateExpressions()).stream()
            .filter(e -> e.aggregateFunction() instanceof ImperativeAggregate)
            .toList();
    for (AggregateExpression expression : objects) {
      Cost perByte =
          PresortLists.sortOf(aggregate, expression).isPresent()
              ? OperatorCosts.SORTED_LIST_BYTE
              : perBufferByte(expression.aggregateFunction());
      if (readsShuffledBuffers(child)) {
        estimate =
            estimate.plus(
                p -> input.bytes()[p] / objects.size() * perByte.stock(),
                p -> input.bytes()[p] / objects.size() * perByte.piecewise());
      } else if (!Aggregates.merges(expression)) {
        // The final phase is charged here, where the number of values is still known.
        double bytes =
            FunctionTraits.isDivided(expression.aggregateFunction()) ? BYTES_PER_VALUE : 0;
        estimate =
            estimate.plusPerRow(
                OperatorCosts.OBJECT_UPDATE.stock() + bytes * perByte.stock(),
                OperatorCosts.OBJECT_UPDATE.piecewise() + bytes * perByte.piecewise());
      }
    }
    return manyGroups || readsShuffledBuffers(child) ? estimate : estimate.onePerKey();
  }

  private static Cost perBufferByte(AggregateFunction function) {
    return switch (FunctionTraits.of(function).state()) {
      case RANKED_VALUES -> OperatorCosts.PERCENTILE_BYTE;
      case COUNTED_VALUES -> OperatorCosts.MODE_BYTE;
      case SET -> OperatorCosts.SET_BYTE;
      default -> OperatorCosts.OTHER_STATE_BYTE;
    };
  }
}
