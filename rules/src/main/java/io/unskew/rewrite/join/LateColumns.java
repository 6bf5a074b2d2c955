package io.unskew.rewrite.join;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.BandAnalysis;
import io.unskew.analysis.Fallibility;
import io.unskew.analysis.NearestMatches;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.exec.join.BandJoinExec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.LeafExpression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;

/**
 * Spark compiles a broadcast join together with the operators before it, and computes their columns
 * only for rows that match. A band join reads finished rows, so a column that could fail moves
 * above it.
 *
 * <pre>
 *   Join(Project(x = f(a), L), R, on x)  =>  Project(x = f(a), BandJoin(L, R, on f(a)))
 * </pre>
 */
public final class LateColumns {
  /** A column that a projection names twice doubles the condition. */
  private static final int MAX_INLINED_NODES = 1000;

  private LateColumns() {}

  /**
   * The join as a band join. Empty if it has no band, or would compute a column that Spark does
   * not. The late columns stay outside {@code replace}, so that Spark compiles them with what
   * follows.
   */
  public static Optional<SparkPlan> bandJoin(
      BaseJoinExec join, Optional<NearestMatches> nearest, BinaryOperator<SparkPlan> replace) {
    SparkPlan node = (SparkPlan) join;
    SparkPlan streamed = Joins.streamed(join);
    List<Expression> keys = list(Joins.streamsLeft(join) ? join.leftKeys() : join.rightKeys());
    if (!passesColumnsOn(node) || !computesLate(streamed, keys)) {
      return BandAnalysis.of(join, nearest)
          .map(found -> replace.apply(node, new BandJoinExec(join, found.band())));
    }
    if (!(streamed instanceof ProjectExec project) || !Plans.isDeterministic(project)) {
      return Optional.empty();
    }
    Map<ExprId, Alias> computed =
        Exprs.collect(Exprs.plain(list(project.projectList())), Alias.class).stream()
            .collect(Collectors.toMap(Alias::exprId, alias -> alias, (first, same) -> first));
    SparkPlan inlined =
        node.mapExpressions(root ->
                Exprs.replace(
                    root,
                    part ->
                        part instanceof Attribute column && computed.containsKey(column.exprId())
                            ? computed.get(column.exprId()).child()
                            : part))
            .mapChildren(child -> child == project ? project.child() : child);
    List<NamedExpression> columns =
        Plans.output(node).stream()
            .<NamedExpression>map(column ->
                computed.containsKey(column.exprId()) ? computed.get(column.exprId()) : column)
            .toList();
    boolean isAmbiguous =
        project.child().outputSet().intersect(Joins.buffered(join).outputSet()).nonEmpty();
    int size = list(inlined.expressions()).stream().mapToInt(LateColumns::size).sum();
    boolean repeatsUsersCode =
        Plans.hasExpression(inlined, UserDefinedExpression.class::isInstance)
            && Plans.hasExpression(project, UserDefinedExpression.class::isInstance);
    return isAmbiguous || repeatsUsersCode || size > MAX_INLINED_NODES
        ? Optional.empty()
        : bandJoin((BaseJoinExec) inlined, nearest, replace)
            .map(rows -> Plans.project(columns, rows));
  }

  /** A column that is a key of the join is computed for every row. */
  private static boolean computesLate(SparkPlan node, List<Expression> keys) {
    List<NamedExpression> columns =
        node instanceof ProjectExec project
            ? list(project.projectList())
            : node instanceof HashAggregateExec aggregate
                ? list(aggregate.resultExpressions())
                : List.of();
    boolean hasLateColumn =
        columns.stream()
            .anyMatch(column ->
                column instanceof Alias alias
                    && alias.deterministic()
                    && Exprs.indexOf(keys, alias.toAttribute()) < 0
                    && !Fallibility.cannotFail(alias));
    return (hasLateColumn && isCompiled(node))
        || (passesColumnsOn(node)
            && computesLate(
                node instanceof BaseJoinExec join ? Joins.streamed(join) : node.children().head(),
                List.of()));
  }

  /** Whether Spark hands the node its input's columns before they are computed. */
  private static boolean passesColumnsOn(SparkPlan node) {
    return isCompiled(node)
        && node.children().nonEmpty()
        && !(node instanceof SortExec || Plans.isShuffledJoin(node) || Aggregates.isKnown(node));
  }

  private static boolean isCompiled(SparkPlan node) {
    return node.conf().wholeStageEnabled()
        && node instanceof CodegenSupport compiled
        && compiled.supportCodegen()
        && !Plans.hasExpression(
            node, part -> part instanceof CodegenFallback && !(part instanceof LeafExpression))
        && Exprs.<SparkPlan>concat(Plans.children(node), List.of(node)).stream()
            .noneMatch(each -> WholeStageCodegenExec.isTooManyFields(node.conf(), each.schema()));
  }

  private static int size(Expression expression) {
    return 1 + list(expression.children()).stream().mapToInt(LateColumns::size).sum();
  }
}
