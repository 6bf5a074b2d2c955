package io.unskew.exec;

import io.unskew.compat.PlanNode;
import io.unskew.compat.Plans;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;

/**
 * Reads hot partitions of a finished shuffle, by ranges of map tasks. It is a leaf because each
 * reference to a stage prints all of its ancestry, which would double with every rewrite.
 */
public final class HotReadExec extends PlanNode {
  private final transient ShuffleQueryStageExec stage;
  private final transient List<ShufflePartitionSpec> specs;
  private final BlockOrder order;
  private final String description;

  public HotReadExec(
      ShuffleQueryStageExec stage, List<ShufflePartitionSpec> specs, BlockOrder order) {
    super(Plans.output(stage), List.of());
    this.stage = stage;
    this.specs = specs;
    this.description = "stage " + stage.id() + ", pieces=" + specs.size() + order.suffix();
    this.order = order;
  }

  @Override
  @SuppressWarnings("unchecked") // Only row-based exchanges are split.
  public RDD<InternalRow> doExecute() {
    return order.applyTo(
        (RDD<InternalRow>)
            stage.shuffle().getShuffleRDD(specs.toArray(ShufflePartitionSpec[]::new)));
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new HotReadExec(stage, specs, order);
  }

  @Override
  protected String describe() {
    return description;
  }
}
