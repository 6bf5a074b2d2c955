package io.unskew.planner;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.DownstreamNeeds;
import io.unskew.analysis.FunctionTraits;
import io.unskew.analysis.TaskLoad;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.cost.FunctionCosts;
import io.unskew.cost.OperatorCosts;
import io.unskew.rewrite.RowWiseRewrite;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.LeafExpression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.execution.DeserializeToObjectExec;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.MapElementsExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SampleExec;
import org.apache.spark.sql.execution.SerializeFromObjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec;

/**
 * A run of operators that treat each row by itself, cut below its lowest costly function.
 *
 * @param above the operators that can run on pieces, from the bottom
 * @param below the cheap ones between the source and the cut, from the bottom
 */
record CostlyRun(List<SparkPlan> above, List<SparkPlan> below, SparkPlan source) {
  /**
   * What one task would move and do.
   *
   * @param rows at the cut
   * @param serialNanos the work below the cut
   * @param nanos the work above it
   */
  record Work(double rows, double bytes, double serialNanos, double nanos, double resultRows) {}

  /**
   * The run that ends in {@code top}, if it has a costly function. Under a coalesce it needs none.
   */
  static Optional<CostlyRun> endingIn(SparkPlan top, DownstreamNeeds needs, boolean isCoalesced) {
    List<SparkPlan> nodes = new ArrayList<>();
    SparkPlan source = top;
    if (combinesExactly(top) && !needs.has(DownstreamNeeds.Need.TIE_ORDER)) {
      nodes.add(top);
      source = top.children().head();
    }
    for (; inputOf(source).isPresent(); source = inputOf(source).get()) {
      nodes.add(source);
    }
    Collections.reverse(nodes);
    int cut = cutOf(nodes);
    // Rows that are multiplied after the costly work would all have to be moved.
    boolean multipliesLast =
        IntStream.iterate(
                nodes.size() - 1,
                i -> i >= cut && !FunctionCosts.isCostly(nodes.get(i)),
                i -> i - 1)
            .anyMatch(i -> multiplies(nodes.get(i)));
    boolean endsWell = !Plans.returnsObjects(top) && (!multipliesLast || Aggregates.isKnown(top));
    return Optional.of(
            new CostlyRun(nodes.subList(cut, nodes.size()), nodes.subList(0, cut), source))
        .filter(run ->
            endsWell
                && !Plans.returnsObjects(run.input())
                && !run.computesDroppedRows()
                && (isCoalesced || !run.above.isEmpty()));
  }

  private static int cutOf(List<SparkPlan> nodes) {
    int cut = (int) nodes.stream().takeWhile(node -> !FunctionCosts.isCostly(node)).count();
    for (int i = cut - 1;
        i >= 0
            && cut < nodes.size()
            && !multiplies(nodes.get(i))
            && !Plans.seesPositions(nodes.get(i));
        i--) {
      if (isComputedOnUse(nodes.get(i)) || Plans.returnsObjects(nodes.get(i))) {
        cut = i;
      }
    }
    return cut;
  }

  static Optional<SparkPlan> inputOf(SparkPlan node) {
    return node instanceof MapElementsExec
            || node instanceof SerializeFromObjectExec
            || node instanceof DeserializeToObjectExec
        ? Optional.of(node.children().head())
        : Plans.rowWiseInput(node);
  }

  /** Spark computes a column only when it is first used, which a filter or a join may spare it. */
  static boolean isComputedOnUse(SparkPlan node) {
    List<NamedExpression> results =
        node instanceof ProjectExec project
            ? list(project.projectList())
            : node instanceof HashAggregateExec aggregate && Plans.needsDistribution(node)
                ? list(aggregate.resultExpressions())
                : List.of();
    return !results.stream()
        .allMatch(column ->
            column instanceof Attribute
                || (column instanceof Alias alias
                    && (alias.child() instanceof LeafExpression || !alias.deterministic())));
  }

  private static boolean multiplies(SparkPlan node) {
    return node instanceof GenerateExec
        || node instanceof ExpandExec
        || node instanceof BroadcastNestedLoopJoinExec;
  }

  /** Whether the node is a partial aggregate whose final result is the same over any pieces. */
  private static boolean combinesExactly(SparkPlan node) {
    return node instanceof HashAggregateExec aggregate
        && !Plans.needsDistribution(node)
        && Aggregates.allInMode(aggregate, Aggregates.PARTIAL)
        && Aggregates.functions(aggregate).stream()
            .allMatch(function -> FunctionTraits.of(function).repeatsExactly());
  }

  /** Whether the cut would compute a column for rows that Spark drops before it comes to that. */
  private boolean computesDroppedRows() {
    return above.stream().anyMatch(CostlyRun::dropsRows)
        && (isComputedOnUse(source) || below.stream().anyMatch(CostlyRun::isComputedOnUse));
  }

  static boolean dropsRows(SparkPlan node) {
    return node instanceof FilterExec
        || node instanceof SampleExec
        || node instanceof BaseJoinExec
        || node instanceof GenerateExec;
  }

  /** The rows at the cut. */
  SparkPlan input() {
    return below.isEmpty() ? source : below.get(below.size() - 1);
  }

  /** A copy of the operators above the cut, on other rows. */
  SparkPlan over(SparkPlan rows) {
    return above.stream().reduce(rows, (input, node) -> RowWiseRewrite.copyOver(node, input));
  }

  Optional<SparkPlan> explosion() {
    return Stream.concat(below.stream(), above.stream())
        .filter(GenerateExec.class::isInstance)
        .findFirst();
  }

  /**
   * {@code isShrunk} is true if the next operator keeps few rows, so that plain Spark never stores
   * them.
   */
  Work workOn(TaskLoad load, boolean isShrunk) {
    double rowBytes = load.bytes() / Math.max(1, load.rows());
    double rows = load.rows();
    double serial = load.nanos();
    for (SparkPlan node : below) {
      rows = rowsAfter(node, rows, load);
      serial += rows * OperatorCosts.READ;
    }
    double atCut = rows;
    double bytes = Math.max(load.bytes(), atCut * (Long.BYTES + input().schema().defaultSize()));
    double nanos = 0;
    for (SparkPlan node : above) {
      nanos +=
          rows * FunctionCosts.of(node, Math.min(rowBytes, bytes / Math.max(1, atCut))).nanos();
      boolean mayKeepAllPairs =
          isShrunk
              && node instanceof BroadcastNestedLoopJoinExec join
              && !Joins.testsExistence(join.joinType());
      rows = mayKeepAllPairs ? rows * FunctionCosts.pairsOf(node) : rowsAfter(node, rows, load);
      rows = Aggregates.isKnown(node) ? Math.min(rows, atCut) : rows;
    }
    return new Work(atCut, bytes, serial, nanos, rows);
  }

  private double rowsAfter(SparkPlan node, double rows, TaskLoad load) {
    return load.elements() > 0 && explosion().filter(first -> first == node).isPresent()
        ? load.elements()
        : rows * RowWiseRewrite.rowsPerRow(node);
  }
}
