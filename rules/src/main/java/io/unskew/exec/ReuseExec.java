package io.unskew.exec;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.PlanNode;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;

/** A leaf that stands for a plan which appears, and is printed, elsewhere in the same stage. */
public final class ReuseExec extends PlanNode {
  private final transient Supplier<SparkPlan> target;

  public ReuseExec(String description, List<Attribute> output, Supplier<SparkPlan> target) {
    super(description, output, List.of());
    this.target = target;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return target.get().execute();
  }

  @Override
  public <T> Broadcast<T> doExecuteBroadcast() {
    return target.get().executeBroadcast();
  }

  @Override
  public Partitioning outputPartitioning() {
    return target.get().outputPartitioning();
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new ReuseExec(description(), list(output()), target);
  }
}
