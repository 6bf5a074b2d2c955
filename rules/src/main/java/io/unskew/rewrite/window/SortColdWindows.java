package io.unskew.rewrite.window;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.analysis.FunctionTraits;
import io.unskew.analysis.PlanTags;
import io.unskew.analysis.RowOrder;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.exec.window.SortTiesExec;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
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
 * Gives the cold partitions of a split window the faster sort that its hot ranges have. Ties stay
 * in the order that Spark's own sort leaves them in.
 *
 * <pre>
 *   Window(Sort(key, order))   =>  Window(SortTies(order, Sort(key)))               one integer key
 *   Window(Sort(keys, order))  =>  Window(SortTies(keys, order, Sort(hash(keys))))  any other
 * </pre>
 *
 * <p>The second only brings each key's rows together, which is all that a window needs.
 */
public final class SortColdWindows {
  private SortColdWindows() {}

  /** {@code mayReorderKeys} is true if the consumers ask for no order. */
  public static SparkPlan apply(SparkPlan node, boolean mayReorderKeys) {
    if (!(node instanceof WindowExec window)) {
      return node.mapChildren(
          child -> apply(child, mayReorderKeys && Plans.rowWiseInput(node).isPresent()));
    }
    List<Expression> keys = list(window.partitionSpec());
    if (keys.isEmpty()
        || window.orderSpec().isEmpty()
        || !(window.child() instanceof SortExec sort)
        || PlanTags.AT_SORT.isOn(sort)
        || PlanTags.hasDeliberateOrder(sort)) {
      return node.mapChildren(child ->
          apply(
              child,
              mayReorderKeys
                  && !child.exists(below ->
                      below instanceof WindowExec other
                          && !other.partitionSpec().equals(window.partitionSpec()))));
    }
    List<SortOrder> order = RowOrder.of(sort);
    boolean isInteger = keys.size() == 1 && keys.get(0).dataType() instanceof IntegralType;
    if (!isInteger
        && !(mayReorderKeys
            && keys.stream()
                .allMatch(key ->
                    key instanceof Attribute && FunctionTraits.hasOneSpelling(key.dataType())))) {
      return node;
    }
    SortOrder first =
        Exprs.ascending(
            isInteger ? nullAsLeast(order.get(0).child()) : Exprs.independentHash(keys));
    return node.mapChildren(unused -> SortTiesExec.sorted(first, order, order, sort.child()));
  }

  /** Spark's radix sort moves other rows to make room for a NULL, which would reorder ties. */
  private static Expression nullAsLeast(Expression key) {
    Expression wide = Exprs.cast(key, DataTypes.LongType);
    return new Coalesce(seq(List.of(wide, new Literal(Long.MIN_VALUE, DataTypes.LongType))));
  }
}
