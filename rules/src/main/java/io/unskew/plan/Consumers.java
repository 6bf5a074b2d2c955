package io.unskew.plan;

import io.unskew.aggregate.SplitAggregate;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.exec.ChainPiecesExec;
import io.unskew.split.MapRows;
import io.unskew.split.Marks;
import io.unskew.split.OrderSensitivity;
import io.unskew.split.Split;
import io.unskew.split.Spread;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SparkPartitionID;
import org.apache.spark.sql.execution.BaseScriptTransformationExec;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.CollectLimitExec;
import org.apache.spark.sql.execution.DeserializeToObjectExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.MapPartitionsExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SampleExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.joins.CartesianProductExec;
import org.apache.spark.sql.execution.python.MapInBatchExec;

/**
 * What the operators above a node, and whoever runs the stage, can notice of the way its rows are
 * laid out.
 *
 * @param layout who sees the partitions
 * @param seesOrder whether the order of the rows reaches anyone
 * @param needsOrder whether an operator requires an order that it expects from this node
 * @param takesPieces whether consecutive pieces will do for one sorted partition
 * @param picksByOrder whether the order of the rows decides a result, here or in a later stage
 * @param becomesRdd whether the user gets the partitions as an RDD
 * @param sharedTasks if one task may run many pieces, as under a coalesce: the most tasks there are
 * @param objection what an operator above has against any split
 */
record Consumers(
    Layout layout,
    boolean seesOrder,
    boolean needsOrder,
    boolean takesPieces,
    boolean picksByOrder,
    boolean becomesRdd,
    LimitAbove limit,
    OptionalInt sharedTasks,
    Optional<Declined> objection) {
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
    // What the user does with an RDD is outside the plan, and may be a coalesce.
    boolean becomesRdd =
        root instanceof DeserializeToObjectExec || Findings.executionId(root.sparkContext()) < 0;
    return new Consumers(
        isLast ? Layout.RESULT : Layout.NOBODY,
        isLast,
        false,
        true,
        Marks.ORDER_PICKED_LATER.isOn(root),
        isLast && becomesRdd,
        LimitAbove.NONE,
        isLast && becomesRdd ? OptionalInt.of(Integer.MAX_VALUE) : OptionalInt.empty(),
        Optional.empty());
  }

  Consumers objecting(Declined why) {
    return new Consumers(
        layout,
        seesOrder,
        needsOrder,
        takesPieces,
        picksByOrder,
        becomesRdd,
        limit,
        sharedTasks,
        Optional.of(why));
  }

  /** Whether the node shows whole partitions to the user, as mapPartitions and rdd do. */
  static boolean isOpaque(SparkPlan node) {
    return node instanceof DeserializeToObjectExec
        || node instanceof MapPartitionsExec
        || node instanceof BaseScriptTransformationExec
        || node.nodeName().contains("MapIn")
        || node.nodeName().contains("UDTF")
        || (node instanceof GenerateExec && MapRows.inputOf(node).isEmpty())
        || Plans.hasExpression(node, SparkPartitionID.class::isInstance);
  }

  /** The consumers of one of {@code node}'s children, given that these are its own. */
  Consumers below(SparkPlan node, int child) {
    boolean usesUp = Plans.isShuffledJoin(node) || Aggregates.isKnown(node);
    boolean sorts = node instanceof SortExec;
    boolean onlyMaps = node instanceof ProjectExec || node instanceof FilterExec;
    boolean wantsOnePartition =
        sorts
            || node instanceof CoalesceExec
            || node instanceof CollectLimitExec
            || isOpaque(node)
            || !Plans.isDeterministic(node);
    return new Consumers(
        isOpaque(node)
            ? Layout.USER_CODE
            : usesUp && layout == Layout.RESULT ? Layout.NOBODY : layout,
        !sorts && (seesOrder || !onlyMaps),
        (!sorts && needsOrder)
            || node.requiredChildOrdering().apply(child).nonEmpty()
            || isOrderedAsWhole(node),
        takesPieces && !wantsOnePartition,
        OrderSensitivity.isPickedBelow(node, picksByOrder),
        becomesRdd,
        limit.below(node),
        sharedTasksBelow(node),
        objectionOf(node).or(() -> objection));
  }

  private OptionalInt sharedTasksBelow(SparkPlan node) {
    int most = sharedTasks.orElse(Integer.MAX_VALUE);
    if (node instanceof CoalesceExec coalesce) {
      return OptionalInt.of(Math.min(most, coalesce.numPartitions()));
    }
    return node instanceof CartesianProductExec ? OptionalInt.of(most) : sharedTasks;
  }

  private static Optional<Declined> objectionOf(SparkPlan node) {
    // The samples of randomSplit are disjoint only if each sees the same sorted partitions.
    if ((node instanceof SampleExec sample && Marks.SORTED.isOn(sample.child()))
        || (Aggregates.isKnown(node) && SplitAggregate.reliesOnOrder((BaseAggregateExec) node))) {
      return Optional.of(new Declined(Reason.ORDER_RELIED_ON, node.nodeName()));
    }
    return node instanceof MapInBatchExec batches && batches.isBarrier()
        ? Optional.of(new Declined(Reason.LAYOUT_RELIED_ON, "a barrier stage"))
        : Optional.empty();
  }

  private static boolean isOrderedAsWhole(SparkPlan node) {
    return Marks.UNDER_ORDER_BY.isOn(node) && node.outputPartitioning().numPartitions() == 1;
  }

  /** Declines if splitting {@code region} would undo something that the query asked for. */
  void requireFreedom(SparkPlan region) {
    if (objection.isPresent()) {
      throw objection.get();
    }
    if (!Plans.exists(region, Marks.EXAMINED::isOn)) {
      throw new Declined(Reason.DISABLED, "while the query was planned");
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
    return needsOrder || isOrderedAsWhole(region) || (seesOrder && isMarkedSorted(region));
  }

  /** A single sorted partition is sorted as a whole, which separately sorted pieces are not. */
  Spread inOrder(Split split, Spread hot, List<SortOrder> ordering, Region region) {
    // Spark's one task would also be the only map task of a later shuffle, which settles its order.
    boolean staysOneTask = split.ties().isKept(region.root()) && split.ties().repeatsEveryBit();
    SparkPlan sorted = Plans.sorted(ordering, hot.plan());
    boolean piecesFollowOrder =
        sorted == hot.plan() && hot.ranges().filter(ranges -> ranges.keys().isEmpty()).isPresent();
    if (region.partitions() > 1 || (ordering.isEmpty() && !staysOneTask) || hot.isWhole()) {
      return hot.with(sorted);
    } else if (!piecesFollowOrder && !ordering.isEmpty()) {
      throw new Declined(Reason.ORDER_RELIED_ON, "ORDER BY");
    }
    return becomesRdd || (takesPieces && !staysOneTask)
        ? hot.with(sorted)
        : new Spread(new ChainPiecesExec(hot.counts(), sorted), new int[] {1});
  }

  private static boolean isMarkedSorted(SparkPlan node) {
    return Marks.SORTED.isOn(node)
        || MapRows.inputOf(node).filter(Consumers::isMarkedSorted).isPresent();
  }
}
