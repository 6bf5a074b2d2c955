package io.unskew.plan;

import io.unskew.aggregate.SplitAggregate;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.join.SplitJoin;
import io.unskew.split.MapRows;
import io.unskew.split.Marks;
import io.unskew.split.ReadBuckets;
import io.unskew.split.ReadShuffle;
import io.unskew.split.ShuffleInput;
import io.unskew.split.SkipOrdering;
import io.unskew.split.SortWhole;
import io.unskew.split.Step;
import io.unskew.split.Unsupported;
import io.unskew.window.SplitWindow;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * A run of operators that share the partitioning of their shuffles, and whose own partitioning
 * nothing above requires. Hash partitions hold disjoint keys, so it can be cut by partition.
 */
final class Region {
  private final SparkPlan root;
  private final List<ShuffleInput> inputs;

  private Region(SparkPlan root, List<ShuffleInput> inputs) {
    this.root = root;
    this.inputs = inputs;
  }

  /**
   * The region that starts at {@code node}, when a stage is searched from the top. It takes in the
   * simple operators above, which Spark then compiles together with the join or aggregate. Others,
   * such as {@code monotonically_increasing_id()} or {@code observe()}, stay above and exist once.
   */
  static Optional<Region> at(SparkPlan node) {
    if (!reachesKeyedWork(node, false)) {
      return Optional.empty();
    }
    List<ShuffleInput> inputs = new ArrayList<>();
    collectInputs(node, inputs);
    return Optional.of(new Region(node, inputs));
  }

  private static boolean reachesKeyedWork(SparkPlan node, boolean isProbed) {
    if (Plans.needsDistribution(node)) {
      return true;
    } else if (ShuffleInput.of(node).isPresent()) {
      return isProbed;
    }
    boolean probes = isProbed || node instanceof BroadcastHashJoinExec;
    return absorbedInput(node).filter(input -> reachesKeyedWork(input, probes)).isPresent();
  }

  /** The node's input, if a region that starts there takes the node in. */
  static Optional<SparkPlan> absorbedInput(SparkPlan node) {
    if (!Plans.isDeterministic(node)) {
      return Optional.empty();
    } else if (Aggregates.isKnown(node)) {
      return node instanceof SortAggregateExec
          ? Optional.empty()
          : Optional.of(node.children().head());
    } else if (!(node instanceof BroadcastHashJoinExec
        || node instanceof ProjectExec
        || node instanceof FilterExec)) {
      return Optional.empty();
    }
    // Where Spark dropped a sort, the order must be restored while its columns are still there.
    return MapRows.inputOf(node)
        .filter(
            input ->
                !Marks.AT_SORT.isOn(input)
                    && (!Marks.SORTED.isOn(input) || Marks.SORTED.isOn(node)));
  }

  private static void collectInputs(SparkPlan node, List<ShuffleInput> inputs) {
    ShuffleInput.of(node)
        .ifPresentOrElse(
            inputs::add, () -> Plans.children(node).forEach(child -> collectInputs(child, inputs)));
  }

  SparkPlan root() {
    return root;
  }

  List<ShuffleInput> inputs() {
    return inputs;
  }

  int partitions() {
    return inputs.get(0).partitions();
  }

  /** Whether it reads hash shuffles, all with the same number of partitions. */
  boolean isMeasurable() {
    return !inputs.isEmpty()
        && inputs.stream().allMatch(input -> input.partitions() == partitions());
  }

  Step steps() {
    return stepOf(root);
  }

  /** The one place that says which operators can be divided, and by what. */
  private Step stepOf(SparkPlan node) {
    for (ShuffleInput input : inputs) {
      if (input.read() == node) {
        return new ReadShuffle(input);
      }
    }
    Optional<SparkPlan> mapped = MapRows.inputOf(node);
    if (mapped.isPresent()) {
      return new MapRows(node, stepOf(mapped.get()));
    }
    List<Step> children = Plans.children(node).stream().map(this::stepOf).toList();
    if (SkipOrdering.matches(node)) {
      return new SkipOrdering(node, children.get(0));
    } else if (node instanceof SortExec sort && partitions() == 1) {
      return new SortWhole(sort, children.get(0));
    } else if (Plans.isShuffledJoin(node)) {
      return SplitJoin.of((BaseJoinExec) node, children.get(0), children.get(1));
    } else if (Aggregates.isKnown(node)) {
      int keys = ShuffleInput.keyCount(inputs);
      return new SplitAggregate((BaseAggregateExec) node, children.get(0), keys);
    } else if (node instanceof WindowExec window) {
      return new SplitWindow(window, children.get(0));
    } else if (node instanceof FileSourceScanExec scan
        && scan.outputPartitioning() instanceof HashPartitioning buckets
        && buckets.numPartitions() == partitions()) {
      return new ReadBuckets(scan);
    }
    return new Unsupported(node, children, partitions());
  }
}
