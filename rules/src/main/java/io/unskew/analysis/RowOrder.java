package io.unskew.analysis;

import static io.unskew.compat.Exprs.concat;
import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Exprs;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;

/** The order of a plan's rows, in a form that another operator can hold. */
public final class RowOrder {
  private RowOrder() {}

  /** A projection finds equivalent sort keys lazily, and a task cannot be sent such a list. */
  public static List<SortOrder> of(SparkPlan plan) {
    return copyOf(list(plan.outputOrdering()));
  }

  public static List<SortOrder> copyOf(List<SortOrder> order) {
    return order.stream()
        .map(key ->
            new SortOrder(
                key.child(),
                key.direction(),
                key.nullOrdering(),
                seq(list(key.sameOrderExpressions()))))
        .toList();
  }

  /** A window's keys and then its order, whose sample gives the bounds of its ranges. */
  public static List<Expression> keysAndOrder(WindowExec window) {
    List<Expression> columns =
        concat(list(window.partitionSpec()), Exprs.keysOf(withinKey(window)));
    return columns;
  }

  /** The window's ORDER BY, then whatever order plain Spark would leave its ties in. */
  public static List<SortOrder> withinKey(WindowExec window) {
    List<SortOrder> order = new ArrayList<>(list(window.orderSpec()));
    List<SortOrder> further = new ArrayList<>(of(window.child()));
    if (window.child() instanceof SortExec sort) {
      further.addAll(of(sort.child()));
    }
    for (SortOrder next : further) {
      if (Exprs.indexOf(list(window.partitionSpec()), next.child()) < 0
          && Exprs.indexOf(Exprs.keysOf(order), next.child()) < 0) {
        order.add(next);
      }
    }
    return order;
  }
}
