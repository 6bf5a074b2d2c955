package io.unskew.split;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.exec.ReuseExec;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CollectionGenerator;
import org.apache.spark.sql.catalyst.expressions.Generator;
import org.apache.spark.sql.catalyst.expressions.JsonTuple;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.ReplicateRows;
import org.apache.spark.sql.catalyst.expressions.Stack;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;

/** An operator that treats each row by itself, and so runs on pieces as it does on partitions. */
public final class MapRows extends Step {
  private static final double NANOS_PER_EXPRESSION = 3;
  private static final double NANOS_PER_PROBE = 40;
  private static final Set<String> PYTHON_ROW_OPERATORS =
      Set.of("BatchEvalPython", "ArrowEvalPython");

  private final Step child;

  public MapRows(SparkPlan node, Step child) {
    super(node, child.load().plusPerRow(nanosPerRow(node), nanosPerRow(node)));
    this.child = child;
  }

  /** The child whose rows {@code node} maps, if it is such an operator. */
  public static Optional<SparkPlan> inputOf(SparkPlan node) {
    if (node instanceof BroadcastHashJoinExec join) {
      return Optional.of(Plans.streamed(join));
    }
    boolean isRowWise =
        keepsOrder(node)
            || node instanceof ExpandExec
            || (node instanceof GenerateExec generate && isStateless(generate.generator()))
            || PYTHON_ROW_OPERATORS.contains(node.nodeName());
    return isRowWise ? Optional.of(node.children().head()) : Optional.empty();
  }

  private static boolean keepsOrder(SparkPlan node) {
    return node instanceof ProjectExec || node instanceof FilterExec;
  }

  /** A user's table function may keep state until the end of its partition. */
  private static boolean isStateless(Generator generator) {
    return generator instanceof CollectionGenerator
        || generator instanceof Stack
        || generator instanceof JsonTuple
        || generator instanceof ReplicateRows;
  }

  private static double nanosPerRow(SparkPlan node) {
    return node instanceof BroadcastHashJoinExec
        ? NANOS_PER_PROBE
        : NANOS_PER_EXPRESSION * node.expressions().size();
  }

  @Override
  public boolean canDivide() {
    return child.canDivide();
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    requireDeterministic();
    if (node() instanceof BroadcastHashJoinExec) {
      split.requireOn(Settings.JOIN);
    }
    Spread input = child.split(split, wanted);
    List<SparkPlan> children = new ArrayList<>();
    for (SparkPlan old : Plans.children(node())) {
      children.add(
          old == child.node()
              ? input.plan()
              : new ReuseExec("broadcast", Plans.output(old), () -> old));
    }
    return new Spread(
        Plans.copy(node(), children),
        input.counts(),
        input.largestBytes() * growth(),
        keepsOrder(node()) ? input.ranges() : Optional.empty());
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
