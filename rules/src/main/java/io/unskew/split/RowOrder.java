package io.unskew.split;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SparkPlan;

/** The order of a plan's rows, in a form that another operator can hold. */
public final class RowOrder {
  private RowOrder() {}

  /** A projection finds equivalent sort keys lazily, and a task cannot be sent such a list. */
  public static List<SortOrder> of(SparkPlan plan) {
    return list(plan.outputOrdering()).stream()
        .map(
            key ->
                new SortOrder(
                    key.child(),
                    key.direction(),
                    key.nullOrdering(),
                    seq(list(key.sameOrderExpressions()))))
        .toList();
  }
}
