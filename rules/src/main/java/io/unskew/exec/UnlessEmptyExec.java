package io.unskew.exec;

import io.unskew.compat.PlanNode;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;

/** Runs a piece of its first child only if that piece of its second child has a row. */
public final class UnlessEmptyExec extends PlanNode {
  public UnlessEmptyExec(SparkPlan costly, SparkPlan probe) {
    super(Plans.output(costly), List.of(costly, probe));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return PieceRDD.zip(
        child().execute(),
        children().last().execute(),
        (piece, open) -> open.apply(1).hasNext() ? open.apply(0) : Scala.iterator(List.of()));
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new UnlessEmptyExec(children.get(0), children.get(1));
  }

  @Override
  protected String describe() {
    return "";
  }
}
