package io.unskew.aggregate;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Aggregates;
import io.unskew.split.ShuffleInput;
import io.unskew.split.Step;
import io.unskew.stats.Load;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.sql.catalyst.expressions.aggregate.PercentileBase;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;

/** Estimates one phase of an aggregation. */
final class AggregateLoad {
  /** Nanoseconds in Spark's own plan, and over all pieces of the parallel one. */
  private record Cost(double stock, double split) {}

  private static final Cost FEW_GROUPS = new Cost(25, 25);
  private static final Cost MANY_GROUPS = new Cost(250, 220);
  private static final Cost SORT_BASED = new Cost(100, 160);
  private static final Cost OBJECT_UPDATE = new Cost(300, 250);

  /** A row adds about this much to the buffer of a function that keeps its values. */
  private static final double BYTES_PER_VALUE = 24;

  private AggregateLoad() {}

  static boolean readsShuffledBuffers(Step step) {
    return shuffledBuffers(step).isPresent();
  }

  /** The shuffle of partial aggregates that {@code step} reads, if that is all it does. */
  static Optional<ShuffleInput> shuffledBuffers(Step step) {
    SparkPlan node = step.node();
    return ShuffleInput.of(node instanceof SortExec sort ? sort.child() : node)
        .filter(ShuffleInput::isCombined);
  }

  static Load of(BaseAggregateExec aggregate, Step child, int shuffleKeys) {
    Load input = child.load();
    boolean manyGroups = aggregate.groupingExpressions().size() > shuffleKeys;
    Cost perRow =
        manyGroups ? MANY_GROUPS : aggregate instanceof SortAggregateExec ? SORT_BASED : FEW_GROUPS;
    Load load = input.plusPerRow(perRow.stock(), perRow.split());
    List<AggregateExpression> objects =
        list(aggregate.aggregateExpressions()).stream()
            .filter(e -> e.aggregateFunction() instanceof ImperativeAggregate)
            .toList();
    for (AggregateExpression expression : objects) {
      Cost perByte = perBufferByte(expression.aggregateFunction());
      if (readsShuffledBuffers(child)) {
        load =
            load.plus(
                p -> input.bytes()[p] / objects.size() * perByte.stock(),
                p -> input.bytes()[p] / objects.size() * perByte.split());
      } else if (!Aggregates.merges(expression)) {
        // The final phase is charged here, where the number of values is still known.
        double bytes = MergeGroups.isDivided(expression.aggregateFunction()) ? BYTES_PER_VALUE : 0;
        load =
            load.plusPerRow(
                OBJECT_UPDATE.stock() + bytes * perByte.stock(),
                OBJECT_UPDATE.split() + bytes * perByte.split());
      }
    }
    return manyGroups || readsShuffledBuffers(child) ? load : load.onePerKey();
  }

  private static Cost perBufferByte(AggregateFunction function) {
    if (function instanceof PercentileBase) {
      return new Cost(30, 4);
    } else if (function instanceof Mode) {
      return new Cost(12, 6);
    } else if (function instanceof CollectSet) {
      return new Cost(24, 14);
    }
    return new Cost(8, 9);
  }
}
