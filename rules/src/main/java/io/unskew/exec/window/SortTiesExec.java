package io.unskew.exec.window;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Exprs;
import io.unskew.compat.PlanNode;
import io.unskew.compat.Plans;
import io.unskew.exec.PieceFunction;
import io.unskew.exec.PiecesExec;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SortPrefixUtils;
import org.apache.spark.sql.execution.SparkPlan;

/** Runs {@link SortTies} over partitions that Spark radix-sorts by one column. */
public final class SortTiesExec extends PlanNode {
  private final SortOrder first;
  private final List<SortOrder> ordering;
  private final SortExec longRunSort;

  private SortTiesExec(
      SortOrder first, List<SortOrder> rest, List<SortOrder> ordering, SparkPlan child) {
    super("by [" + Exprs.names(rest) + "]", child);
    this.first = first;
    this.ordering = List.copyOf(ordering);
    this.longRunSort =
        new SortExec(seq(rest), false, PiecesExec.leaf(Plans.output(child), child::execute), 0);
  }

  /** Sorts each partition of {@code child}. */
  public static SparkPlan sorted(List<SortOrder> order, SparkPlan child) {
    return order.size() > 1 && SortPrefixUtils.canSortFullyWithPrefix(order.get(0))
        ? sorted(order.get(0), order.subList(1, order.size()), order, child)
        : Plans.sorted(order, child);
  }

  /** Sorts by {@code first} and then by {@code rest}, which must amount to {@code ordering}. */
  public static SparkPlan sorted(
      SortOrder first, List<SortOrder> rest, List<SortOrder> ordering, SparkPlan child) {
    return new SortTiesExec(first, rest, ordering, Plans.sorted(List.of(first), child));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return sortTies(first, longRunSort).over(child().execute());
  }

  private static PieceFunction sortTies(SortOrder first, SortExec longRunSort) {
    return (piece, rows) -> new SortTies(rows, first, longRunSort);
  }

  /** A merge join that ends early frees the sorts below it through this. */
  @Override
  public void cleanupResources() {
    longRunSort.cleanupResources();
    super.cleanupResources();
  }

  @Override
  public Partitioning outputPartitioning() {
    return child().outputPartitioning();
  }

  @Override
  public scala.collection.immutable.List<SortOrder> outputOrdering() {
    return seq(ordering);
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new SortTiesExec(first, list(longRunSort.sortOrder()), ordering, children.get(0));
  }
}
