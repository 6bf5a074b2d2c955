package io.unskew.exec;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.PlanNode;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.execution.SparkPlan;

/** Lists its children's partitions in a new order, leaving some out and repeating others. */
public final class PickPiecesExec extends PlanNode {
  private final transient List<PieceRDD.Source> picked;

  public PickPiecesExec(
      List<Attribute> output, List<SparkPlan> children, List<PieceRDD.Source> picked) {
    super(output, children);
    this.picked = picked;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return PieceRDD.select(list(children()).stream().map(SparkPlan::execute).toList(), picked);
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new PickPiecesExec(list(output()), children, picked);
  }

  @Override
  protected String describe() {
    return "pieces=" + picked.size();
  }
}
