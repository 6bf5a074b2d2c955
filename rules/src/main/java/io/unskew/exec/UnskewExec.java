package io.unskew.exec;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.PlanNode;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import io.unskew.decision.Decision;
import io.unskew.split.Marks;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;

/**
 * The root of a rewrite: Spark's own plan for the cold partitions, and a parallel plan for the hot
 * ones.
 *
 * <p>Its partitioning is unknown, so that nothing above can rely on the layout that it replaced.
 */
public final class UnskewExec extends PlanNode {
  private final transient SparkPlan original;
  private final transient List<PieceRDD.Source> tasks;
  private final transient Decision decision;
  private final List<SortOrder> ordering;
  private final String name;
  private final String description;
  private final transient Map<String, SQLMetric> figures = new LinkedHashMap<>();

  /** In {@code tasks}, the last of the {@code branches} is the hot one. */
  public UnskewExec(
      SparkPlan original,
      List<SparkPlan> branches,
      List<PieceRDD.Source> tasks,
      List<SortOrder> ordering,
      Decision decision) {
    super(Plans.output(original), branches);
    this.original = original;
    this.tasks = tasks;
    this.ordering = ordering;
    this.decision = decision;
    this.name = "Unskew" + decision.operator();
    this.description = decision.summary();
    figures.put("hotPartitions", SQLMetrics.createMetric(sparkContext(), "hot partitions"));
    figures.put("hotKeys", SQLMetrics.createMetric(sparkContext(), "hot keys"));
    figures.put("splits", SQLMetrics.createMetric(sparkContext(), "splits of hot partitions"));
  }

  /** The plan that this one replaces. */
  public SparkPlan original() {
    return original;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    markExecuted();
    return PieceRDD.select(list(children()).stream().map(SparkPlan::execute).toList(), tasks);
  }

  /**
   * Any job on the whole RDD would run the hot branch's stages, so the cold tasks are asked first.
   */
  @Override
  public InternalRow[] executeTake(int rows) {
    List<InternalRow> taken = new ArrayList<>();
    for (int branch = 0; branch < children().size() && taken.size() < rows; branch++) {
      int wanted = branch;
      List<PieceRDD.Source> own =
          tasks.stream()
              .filter(task -> task.parent() == wanted)
              .map(task -> new PieceRDD.Source(0, task.partition()))
              .toList();
      if (branch == children().size() - 1) {
        markExecuted();
      }
      SparkPlan picked =
          session()
              .withActive(
                  () -> new PickPiecesExec(list(output()), List.of(children().apply(wanted)), own));
      taken.addAll(List.of(picked.executeTake(rows - taken.size())));
    }
    return taken.toArray(InternalRow[]::new);
  }

  private void markExecuted() {
    decision.markExecuted();
    longMetric("hotPartitions").set(decision.skew().hotPartitions());
    longMetric("hotKeys").set(decision.skew().hotKeyCount());
    longMetric("splits").set(decision.splits());
    SQLMetrics.postDriverMetricUpdates(
        sparkContext(),
        sparkContext().getLocalProperty(SQLExecution.EXECUTION_ID_KEY()),
        seq(List.copyOf(figures.values())));
  }

  /**
   * Twin stages hold the same rows however each was split. If a user's code sees the pieces, a
   * split stage equals only another split one, which a coalesce that no query can have stands for.
   */
  @Override
  public SparkPlan doCanonicalize() {
    return Marks.SEEN_BY_USER_CODE.isOn(original)
        ? new CoalesceExec(0, original.canonicalized())
        : original.canonicalized();
  }

  @Override
  public Partitioning outputPartitioning() {
    return new UnknownPartitioning(tasks.size());
  }

  @Override
  public scala.collection.immutable.List<SortOrder> outputOrdering() {
    return seq(ordering);
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return Scala.map(figures);
  }

  @Override
  public String nodeName() {
    return name;
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new UnskewExec(original, children, tasks, ordering, decision);
  }

  @Override
  protected String describe() {
    return description;
  }
}
