package io.unskew.plan;

import io.unskew.aggregate.SplitAggregate;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.split.MapRows;
import io.unskew.split.Marks;
import io.unskew.split.Spread;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SparkPartitionID;
import org.apache.spark.sql.execution.BaseScriptTransformationExec;
import org.apache.spark.sql.execution.DeserializeToObjectExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.MapPartitionsExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;

/**
 * What the operators above a node, and whoever runs the stage, can notice of the way its rows are
 * laid out.
 *
 * @param layout who sees the partitions
 * @param seesOrder whether the order of the rows reaches anyone
 * @param needsOrder whether an operator requires an order that it expects from this node
 * @param orderedAggregate an aggregate above whose result depends on the order, if any
 */
record Consumers(
    Layout layout, boolean seesOrder, boolean needsOrder, Optional<SparkPlan> orderedAggregate) {
  enum Layout {
    /** An exchange, or a join or aggregate that has used the partitioning up. */
    NOBODY,
    /** The result, a write or a cache. */
    RESULT,
    /** A user's function of whole partitions. */
    USER_CODE
  }

  static Consumers ofStage(SparkPlan root) {
    boolean isLast = !Marks.FEEDS_EXCHANGE.isOn(root);
    return new Consumers(isLast ? Layout.RESULT : Layout.NOBODY, isLast, false, Optional.empty());
  }

  /** Whether the node shows whole partitions to the user, as mapPartitions and rdd do. */
  static boolean isOpaque(SparkPlan node) {
    return node instanceof DeserializeToObjectExec
        || node instanceof MapPartitionsExec
        || node instanceof BaseScriptTransformationExec
        || node.nodeName().contains("MapIn")
        || Plans.hasExpression(node, SparkPartitionID.class::isInstance);
  }

  /** The consumers of one of {@code node}'s children, given that these are its own. */
  Consumers below(SparkPlan node, int child) {
    boolean usesUp = Plans.isShuffledJoin(node) || Aggregates.isKnown(node);
    boolean sorts = node instanceof SortExec;
    boolean onlyMaps = node instanceof ProjectExec || node instanceof FilterExec;
    boolean isOrdered =
        Aggregates.isKnown(node) && SplitAggregate.reliesOnOrder((BaseAggregateExec) node);
    return new Consumers(
        isOpaque(node)
            ? Layout.USER_CODE
            : usesUp && layout == Layout.RESULT ? Layout.NOBODY : layout,
        !sorts && (seesOrder || !onlyMaps),
        (!sorts && needsOrder) || node.requiredChildOrdering().apply(child).nonEmpty(),
        isOrdered ? Optional.of(node) : orderedAggregate);
  }

  /** Declines if splitting {@code region} would undo something that the query asked for. */
  void requireFreedom(SparkPlan region) {
    if (orderedAggregate.isPresent()) {
      throw new Declined(Reason.ORDER_RELIED_ON, orderedAggregate.get().nodeName());
    }
    if (seesRepartition(region)) {
      throw new Declined(Reason.LAYOUT_RELIED_ON, "");
    }
  }

  private boolean seesRepartition(SparkPlan node) {
    if (layout == Layout.NOBODY) {
      return false;
    }
    if (Marks.REPARTITIONED.isOn(node)) {
      return true;
    }
    if (node instanceof ShuffleQueryStageExec stage) {
      return Plans.isRepartition(stage.shuffle());
    }
    List<SparkPlan> children = Plans.children(node);
    return IntStream.range(0, children.size())
        .anyMatch(i -> below(node, i).seesRepartition(children.get(i)));
  }

  /** Whether the pieces must be in the order that {@code region} returns its partitions in. */
  boolean wantOrderOf(SparkPlan region) {
    return needsOrder || (seesOrder && isMarkedSorted(region));
  }

  /** A single sorted partition is sorted as a whole, which separately sorted pieces are not. */
  static Spread inOrder(Spread hot, List<SortOrder> ordering, Region region) {
    SparkPlan sorted = Plans.sorted(ordering, hot.plan());
    boolean piecesFollowOrder =
        sorted == hot.plan() && hot.ranges().filter(ranges -> ranges.keys().isEmpty()).isPresent();
    if (region.partitions() == 1 && !ordering.isEmpty() && !hot.isWhole() && !piecesFollowOrder) {
      throw new Declined(Reason.ORDER_RELIED_ON, "ORDER BY");
    }
    return hot.with(sorted);
  }

  private static boolean isMarkedSorted(SparkPlan node) {
    return Marks.SORTED.isOn(node)
        || MapRows.inputOf(node).filter(Consumers::isMarkedSorted).isPresent();
  }
}
