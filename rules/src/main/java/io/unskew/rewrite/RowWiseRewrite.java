package io.unskew.rewrite;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.cost.FunctionCosts;
import io.unskew.cost.OperatorCosts;
import io.unskew.decision.Refusal;
import io.unskew.exec.ReuseExec;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CollectionGenerator;
import org.apache.spark.sql.catalyst.expressions.CreateArray;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec;

/** An operator that treats each row by itself, and so runs on pieces as it does on partitions. */
public final class RowWiseRewrite extends OperatorRewrite {

  private static final double GUESSED_ELEMENTS = 3;

  public RowWiseRewrite(SparkPlan node, OperatorRewrite child) {
    super(
        node,
        FunctionCosts.after(node, child.estimate())
            .times(rowsPerRow(node))
            .plusPerRow(nanosPerRow(node), nanosPerRow(node)),
        List.of(child));
  }

  /** A guess at the rows that the operator makes of one. */
  public static double rowsPerRow(SparkPlan node) {
    if (node instanceof BroadcastNestedLoopJoinExec join && join.condition().isEmpty()) {
      return Joins.testsExistence(join.joinType()) ? 1 : FunctionCosts.pairsOf(node);
    }
    if (node instanceof GenerateExec generate
        && generate.generator() instanceof CollectionGenerator) {
      return ((Expression) generate.generator()).children().head() instanceof CreateArray array
          ? array.children().size()
          : GUESSED_ELEMENTS;
    }
    return node instanceof ExpandExec expand ? expand.projections().size() : 1;
  }

  private static double nanosPerRow(SparkPlan node) {
    return node instanceof BroadcastHashJoinExec
        ? OperatorCosts.BROADCAST_PROBE
        : OperatorCosts.EXPRESSION * node.expressions().size();
  }

  @Override
  protected Optional<Refusal> check(RewriteContext context) {
    return node() instanceof BroadcastHashJoinExec
        ? context.checkOn(Settings.JOIN)
        : Optional.empty();
  }

  @Override
  public Pieces build(RewriteContext context, int[] wanted) {
    Pieces input = child().build(context, wanted);
    return input
        .with(copyOver(node(), input.plan()))
        .within(input.largestBytes() * growth())
        .ranged(input.ranges().filter(order -> Plans.projectsOrFilters(node())));
  }

  /** A second copy of an operator, on other rows. A broadcast is not made again. */
  public static SparkPlan copyOver(SparkPlan node, SparkPlan rows) {
    SparkPlan replaced = Plans.rowWiseInput(node).orElse(node.children().head());
    return Plans.copy(
        node,
        Plans.children(node).stream()
            .map(old ->
                old == replaced ? rows : new ReuseExec("broadcast", Plans.output(old), () -> old))
            .toList());
  }

  /** A bound on how many times larger the rows become. */
  private double growth() {
    if (node() instanceof ProjectExec project && keepsSize(list(project.projectList()))) {
      return Math.max(
          1, (double) project.output().size() / Math.max(1, project.child().output().size()));
    }
    return node() instanceof FilterExec ? 1 : Double.POSITIVE_INFINITY;
  }

  /** Whether each result is a column of the input, or of fixed size. */
  public static boolean keepsSize(List<NamedExpression> results) {
    return Exprs.plain(results).stream()
        .map(result -> result instanceof Alias alias ? alias.child() : result)
        .allMatch(e -> e instanceof Attribute || UnsafeRow.isMutable(e.dataType()));
  }
}
