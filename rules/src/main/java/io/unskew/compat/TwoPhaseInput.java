package io.unskew.compat;

import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Stands in for an aggregate's input while Spark plans it. Spark 4.3 leaves out the partial phase
 * if the input's settings ask it to, and a split needs that phase.
 */
final class TwoPhaseInput extends PlanNode {
  TwoPhaseInput(SparkPlan input) {
    super("", input);
  }

  @Override
  public SQLConf conf() {
    SQLConf copy = child().conf().clone();
    copy.unsetConf("spark.sql.execution.bypassPartialAggregation");
    return copy;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return child().execute();
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new TwoPhaseInput(children.get(0));
  }
}
