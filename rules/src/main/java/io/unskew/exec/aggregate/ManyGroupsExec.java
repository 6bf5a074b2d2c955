package io.unskew.exec.aggregate;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.PlanNode;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import io.unskew.exec.PieceFunction;
import io.unskew.exec.PiecesExec;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.MutableProjection;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.ObjectAggregationIterator;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.execution.metric.SQLMetric;

/**
 * Spark's partial aggregate over objects, for functions whose states are small. Spark cannot
 * measure an object, so it sorts all rows of a task that has over 128 groups. This keeps more
 * groups in the hash map, and bounds their size by starting anew after a number of rows.
 */
public final class ManyGroupsExec extends PlanNode {
  private static final int MOST_GROUPS = 8192;
  private static final int VALUES_OF_A_RUN = 1 << 19;

  private final transient ObjectHashAggregateExec aggregate;

  public ManyGroupsExec(ObjectHashAggregateExec aggregate) {
    this(aggregate, aggregate.child());
  }

  private ManyGroupsExec(ObjectHashAggregateExec aggregate, SparkPlan child) {
    super(
        "keys=[%s], functions=[%s]"
            .formatted(
                Exprs.names(Exprs.plain(list(aggregate.groupingExpressions()))),
                Exprs.names(list(aggregate.aggregateExpressions()))),
        Plans.output(aggregate),
        List.of(child));
    this.aggregate = aggregate;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    RDD<InternalRow> rows = child().execute();
    SparkPlan input =
        session().withActive(() -> PiecesExec.leaf(Plans.output(child()), () -> rows));
    ObjectHashAggregateExec own =
        (ObjectHashAggregateExec) session().withActive(() -> Plans.copy(aggregate, List.of(input)));
    // Plain Spark repeats the order of one map task's groups.
    return rows.getNumPartitions() <= 1
        ? own.execute()
        : inRuns(
                own,
                aggregate.longMetric("numOutputRows"),
                aggregate.longMetric("spillSize"),
                aggregate.longMetric("numTasksFallBacked"))
            .over(rows);
  }

  private static PieceFunction inRuns(
      ObjectHashAggregateExec aggregate,
      SQLMetric outputRows,
      SQLMetric spilled,
      SQLMetric sorting) {
    int rowsOfARun =
        Math.max(
            1,
            VALUES_OF_A_RUN
                / (int)
                    Aggregates.functions(aggregate).stream()
                        .filter(TypedImperativeAggregate.class::isInstance)
                        .count());
    return (task, rows) ->
        Scala.chainWhile(
            rows::hasNext,
            () ->
                new ObjectAggregationIterator(
                        task,
                        aggregate.output(),
                        aggregate.groupingExpressions(),
                        aggregate.aggregateExpressions(),
                        aggregate.aggregateAttributes(),
                        aggregate.initialInputBufferOffset(),
                        aggregate.resultExpressions(),
                        (expressions, columns) -> MutableProjection.create(expressions, columns),
                        aggregate.inputAttributes(),
                        Scala.next(rowsOfARun, rows),
                        MOST_GROUPS,
                        outputRows,
                        spilled,
                        sorting)
                    .map(InternalRow.class::cast));
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return aggregate.metrics();
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new ManyGroupsExec(aggregate, children.get(0));
  }
}
