package io.unskew.exec;

import io.unskew.compat.PlanNode;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/**
 * The canonical form of a split plan that must not be mistaken for the whole one. It never runs.
 */
final class CanonicalSplit extends PlanNode {
  CanonicalSplit(SparkPlan whole) {
    super("", whole);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    throw new IllegalStateException("A canonical plan is only compared");
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new CanonicalSplit(children.get(0));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CanonicalSplit twin && child().equals(twin.child());
  }

  @Override
  public int hashCode() {
    return child().hashCode();
  }
}
