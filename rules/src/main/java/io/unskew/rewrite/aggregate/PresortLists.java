package io.unskew.rewrite.aggregate;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import io.unskew.decision.Technique;
import io.unskew.exec.aggregate.ListBuffer;
import io.unskew.exec.aggregate.UnboxedCollect;
import io.unskew.rewrite.Pieces;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.expressions.SortArray;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectList;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;

/**
 * For {@code sort_array(collect_list(x))}, sorts each piece's part of the list. Spark's own sort
 * then only merges the runs. Both sorts are stable, so equal elements keep their order.
 */
final class PresortLists {
  private PresortLists() {}

  /**
   * The sort that all uses of a function's result go through, if it is a list. An unboxed one
   * leaves each map task in order already.
   */
  static Optional<SortArray> sortOf(BaseAggregateExec last, AggregateExpression function) {
    Attribute list = function.resultAttribute();
    List<Expression> results = Exprs.plain(Scala.list(last.resultExpressions()));
    return Exprs.collect(results, SortArray.class).stream()
        .filter(sort ->
            function.aggregateFunction() instanceof CollectList collect
                && UnboxedCollect.wordOf(collect).isEmpty()
                && sort.base().semanticEquals(list))
        .findFirst()
        .filter(sort ->
            Exprs.isOnlyUnder(
                use -> use instanceof Size || use.semanticEquals(sort), list, results));
  }

  static boolean appliesTo(BaseAggregateExec last) {
    return Scala.list(last.aggregateExpressions()).stream()
        .anyMatch(function -> sortOf(last, function).isPresent());
  }

  static Pieces apply(BaseAggregateExec last, Pieces buffers) {
    if (!appliesTo(last)) {
      return buffers;
    }
    List<NamedExpression> columns = new ArrayList<>(buffers.output());
    for (Buffer buffer : Buffer.allOf(last, buffers.output())) {
      sortOf(last, buffer.expression())
          .ifPresent(sort -> {
            Expression sorted =
                ListBuffer.map(
                    buffer.column(),
                    sort.dataType(),
                    list -> new SortArray(list, sort.ascendingOrder()));
            columns.set(
                columns.indexOf(buffer.column()), Exprs.alias(sorted, buffer.column().name()));
          });
    }
    return buffers.with(Plans.project(columns, buffers.plan())).dividedBy(Technique.SORTED_RUNS);
  }
}
