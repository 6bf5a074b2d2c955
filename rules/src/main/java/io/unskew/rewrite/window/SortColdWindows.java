package io.unskew.rewrite.window;

import static io.unskew.compat.Scala.seq;

import io.unskew.analysis.PlanTags;
import io.unskew.analysis.RowOrder;
import io.unskew.compat.Exprs;
import io.unskew.exec.window.SortTiesExec;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.IntegralType;

/**
 * Gives the cold partitions of a split window with one integer key the faster sort that its hot
 * ranges have. Ties stay in the order that Spark's own sort leaves them in.
 *
 * <pre>
 *   Window(Sort(key, order))  =>  Window(SortTies(order, Sort(key)))
 * </pre>
 */
public final class SortColdWindows {
  private SortColdWindows() {}

  public static SparkPlan apply(SparkPlan node) {
    if (node instanceof WindowExec window
        && window.partitionSpec().size() == 1
        && window.partitionSpec().head().dataType() instanceof IntegralType
        && window.orderSpec().nonEmpty()
        && window.child() instanceof SortExec sort
        && !PlanTags.AT_SORT.isOn(sort)
        && !PlanTags.hasDeliberateOrder(sort)) {
      List<SortOrder> order = RowOrder.of(sort);
      SortOrder first = Exprs.ascending(nullAsLeast(order.get(0).child()));
      return node.mapChildren(unused -> SortTiesExec.sorted(first, order, order, sort.child()));
    }
    return node.mapChildren(SortColdWindows::apply);
  }

  /** Spark's radix sort moves other rows to make room for a NULL, which would reorder ties. */
  private static Expression nullAsLeast(Expression key) {
    Expression wide = Exprs.cast(key, DataTypes.LongType);
    return new Coalesce(seq(List.of(wide, new Literal(Long.MIN_VALUE, DataTypes.LongType))));
  }
}
