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
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.CartesianProductExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/**
 * Spark compiles a hash or nested-loop join together with the operators before it, and computes
 * their columns only for rows that match. A band join reads finished rows, so a column that could
 * fail moves above it.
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
   * not.
   */
  public static Optional<SparkPlan> bandJoin(BaseJoinExec join, Optional<NearestMatches> nearest) {
    SparkPlan streamed = Joins.streamed(join);
    boolean isFused =
        !(join instanceof SortMergeJoinExec || join instanceof CartesianProductExec)
            && !Joins.tracksBuffered(join)
            && streamed.conf().wholeStageEnabled();
    if (!isFused || !computesLate(streamed)) {
      return BandAnalysis.of(join, nearest).map(found -> new BandJoinExec(join, found.band()));
    }
    if (!(streamed instanceof ProjectExec project) || !Plans.isDeterministic(project)) {
      return Optional.empty();
    }
    Map<ExprId, Alias> computed =
        Exprs.collect(Exprs.plain(list(project.projectList())), Alias.class).stream()
            .collect(Collectors.toMap(Alias::exprId, alias -> alias, (first, same) -> first));
    SparkPlan node = (SparkPlan) join;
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
    return isAmbiguous || size > MAX_INLINED_NODES
        ? Optional.empty()
        : bandJoin((BaseJoinExec) inlined, nearest).map(rows -> Plans.project(columns, rows));
  }

  private static boolean computesLate(SparkPlan node) {
    List<Expression> columns =
        node instanceof ProjectExec project
            ? Exprs.plain(list(project.projectList()))
            : node instanceof HashAggregateExec aggregate
                ? Exprs.plain(list(aggregate.resultExpressions()))
                : List.of();
    boolean passesColumnsOn =
        node instanceof CodegenSupport
            && !(node instanceof SortExec
                || node instanceof SortMergeJoinExec
                || Aggregates.isKnown(node));
    return columns.stream()
            .anyMatch(column -> column.deterministic() && !Fallibility.cannotFail(column))
        || (passesColumnsOn
            && (node instanceof BaseJoinExec join
                    ? List.of(Joins.streamed(join))
                    : Plans.children(node))
                .stream().anyMatch(LateColumns::computesLate));
  }

  private static int size(Expression expression) {
    return 1 + list(expression.children()).stream().mapToInt(LateColumns::size).sum();
  }
}
