package io.unskew.exec;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.PlanNode;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.execution.SparkPlan;

/** Applies a function, which must return unsafe rows, to each piece. */
public final class MapPiecesExec extends PlanNode {
  private final String description;
  private final transient PieceFunction function;

  public MapPiecesExec(
      String description, List<Attribute> output, PieceFunction function, SparkPlan child) {
    super(output, List.of(child));
    this.description = description;
    this.function = function;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return PieceRDD.map(child().execute(), function);
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new MapPiecesExec(description, list(output()), function, children.get(0));
  }

  @Override
  protected String describe() {
    return description;
  }
}
