package io.unskew.exec;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.PlanNode;
import java.util.List;
import java.util.Objects;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/** The child of one of Spark's operators that is used outside a plan. */
public final class GivenRowsExec extends PlanNode {
  private final transient @Nullable RDD<InternalRow> rows;

  /** {@code rows} may be null if the operator is never executed as a whole. */
  public GivenRowsExec(List<Attribute> output, @Nullable RDD<InternalRow> rows) {
    super(output, List.of());
    this.rows = rows;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return Objects.requireNonNull(rows);
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new GivenRowsExec(list(output()), rows);
  }

  @Override
  protected String describe() {
    return "";
  }
}
