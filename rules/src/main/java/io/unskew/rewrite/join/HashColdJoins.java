package io.unskew.rewrite.join;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.optional;

import io.unskew.analysis.FunctionTraits;
import io.unskew.analysis.PlanTags;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.rewrite.RewriteContext;
import java.util.function.ToDoubleFunction;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/**
 * Saves the cold partitions their sorts. Spark sorts both sides of a join in case some partition is
 * too large for a hash table; with the hot ones taken out, it is known that none is.
 *
 * <pre>
 *   SortMergeJoin(Sort(L), Sort(R))  =>  ShuffledHashJoin(L, R)
 * </pre>
 *
 * <p>A join stays as it is if anything above it can tell the order of its rows.
 */
public final class HashColdJoins {
  private final RewriteContext context;
  private final ToDoubleFunction<SparkPlan> largestTaskBytes;

  /** The function bounds what one task reads from a node: infinity unless it reads a shuffle. */
  public HashColdJoins(RewriteContext context, ToDoubleFunction<SparkPlan> largestTaskBytes) {
    this.context = context;
    this.largestTaskBytes = largestTaskBytes;
  }

  /** Rewrites a plan whose consumers ask for no order. */
  public SparkPlan apply(SparkPlan node) {
    if (node instanceof SortMergeJoinExec join) {
      return hashed(join);
    }
    return ignoresOrder(node) ? node.mapChildren(this::apply) : node;
  }

  private static boolean ignoresOrder(SparkPlan node) {
    return Plans.rowWiseInput(node).isPresent()
        || (node instanceof HashAggregateExec aggregate
            && Aggregates.functions(aggregate).stream()
                .allMatch(f -> FunctionTraits.of(f).ignoresOrder()));
  }

  private SparkPlan hashed(SortMergeJoinExec join) {
    SparkPlan left = unsorted(join.left());
    SparkPlan right = unsorted(join.right());
    Joins.Method method =
        HashChoice.of(
            context,
            join.joinType(),
            list(join.rightKeys()),
            optional(join.condition()),
            largestTaskBytes.applyAsDouble(left),
            largestTaskBytes.applyAsDouble(right));
    if (method == Joins.Method.SORT
        || Joins.isMergeTarget(left)
        || PlanTags.hasDeliberateOrder(join)) {
      return join;
    }
    return Joins.hashed(join, method, apply(left), apply(right));
  }

  private static SparkPlan unsorted(SparkPlan side) {
    return side instanceof SortExec sort && !sort.global() ? sort.child() : side;
  }
}
