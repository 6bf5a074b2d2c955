package io.unskew.rewrite.window;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * Moves {@code size} into the window that makes the collection, so that no row carries a copy of
 * it.
 *
 * <pre>
 *   Project(size(s)) <- Window(collect_set(x) AS s)   =>   Project(n) <- Window(size(collect_set(x)) AS n)
 * </pre>
 */
public final class CountInWindow {
  private CountInWindow() {}

  public static SparkPlan apply(SparkPlan plan) {
    SparkPlan node = plan.mapChildren(CountInWindow::apply);
    if (!(node instanceof ProjectExec project && project.child() instanceof WindowExec window)) {
      return node;
    }
    List<Expression> columns = Exprs.plain(list(project.projectList()));
    List<NamedExpression> results = list(window.windowExpression());
    for (Size size : Exprs.collect(columns, Size.class)) {
      int index = Exprs.indexOf(Exprs.attributes(results), size.child());
      if (index >= 0
          && results.get(index) instanceof Alias collection
          && collection.child() instanceof WindowExpression
          && Exprs.isOnlyUnder(size::semanticEquals, collection.toAttribute(), columns)) {
        Alias count = Exprs.alias(size.withNewChildren(seq(List.of(collection.child()))), "size");
        results.set(index, count);
        columns =
            columns.stream()
                .map(column ->
                    Exprs.replace(
                        column, e -> e.semanticEquals(size) ? (Expression) count.toAttribute() : e))
                .toList();
      }
    }
    if (results.equals(list(window.windowExpression()))) {
      return node;
    }
    SparkPlan counting =
        new WindowExec(seq(results), window.partitionSpec(), window.orderSpec(), window.child());
    SparkPlan result =
        Plans.project(columns.stream().map(NamedExpression.class::cast).toList(), counting);
    counting.copyTagsFrom(window);
    result.copyTagsFrom(project);
    return result;
  }
}
