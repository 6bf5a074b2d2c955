package io.unskew.aggregate;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.exec.ChainPiecesExec;
import io.unskew.split.MapRows;
import io.unskew.split.Marks;
import io.unskew.split.OrderSensitivity;
import io.unskew.split.Ranges;
import io.unskew.split.Repeatability;
import io.unskew.split.ShuffleInput;
import io.unskew.split.Split;
import io.unskew.split.Spread;
import io.unskew.split.Step;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;

/**
 * Aggregates a hot partition piece by piece, and merges.
 *
 * <pre>
 *   Final(k) <- Partial(k) <- rows   =>   Final(k) <- gather <- Partial(k) <- pieces
 * </pre>
 *
 * <p>Spark plans every aggregation in phases, and leaves out the exchanges between them when the
 * input is partitioned on the key already. This puts them back, for the hot rows only: a phase that
 * needs no partitioning runs on each piece, and one that does gets a shuffle. For DISTINCT, Spark's
 * second phase asks for (key, value), which salts the hot key on the value.
 */
public final class SplitAggregate extends Step {
  private static final double IN_ORDER_NANOS_PER_ROW = 200;

  private final BaseAggregateExec aggregate;
  private final Step child;
  private final boolean groupsWithinKeys;

  public SplitAggregate(BaseAggregateExec aggregate, Step child, int shuffleKeys) {
    super((SparkPlan) aggregate, AggregateLoad.of(aggregate, child, shuffleKeys));
    this.aggregate = aggregate;
    this.child = child;
    this.groupsWithinKeys = aggregate.groupingExpressions().size() > shuffleKeys;
  }

  /** Whether the order that the query gives the rows shows in the result. */
  public static boolean reliesOnOrder(BaseAggregateExec aggregate) {
    return list(aggregate.aggregateExpressions()).stream()
            .anyMatch(
                e -> !Aggregates.merges(e) && !OrderSensitivity.ignoresOrder(e.aggregateFunction()))
        && Marks.hasDeliberateOrder(((SparkPlan) aggregate).children().head());
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    requireDeterministic();
    if (Plans.needsDistribution(node())) {
      split.requireOn(Settings.AGGREGATE);
    }
    if (reliesOnOrder(aggregate)) {
      return inOrder(split, child.split(split, split.piecesFor(load())));
    }
    Mergeability.require(Aggregates.functions(aggregate));
    if (!Plans.needsDistribution(node())) {
      requireSameOrder(split);
      Spread input = child.split(split, atLeastOwnNeed(split, wanted));
      return input.with(Aggregates.over(aggregate, input.plan()));
    }
    return complete(split);
  }

  private Spread complete(Split split) {
    boolean readsBuffers = AggregateLoad.readsShuffledBuffers(child);
    if (readsBuffers && Aggregates.functions(aggregate).stream().noneMatch(MergeGroups::isHeavy)) {
      split.leftUndivided(whyUndivided());
      Spread input = child.split(split, split.whole());
      Spread groups = input.with(Aggregates.over(aggregate, input.plan()));
      return resultsCanGrow() ? groups : groups.within(2 * input.largestBytes());
    }
    int[] pieces = readsBuffers ? piecesOfBuffers(split) : split.piecesFor(load());
    Spread input = child.split(split, pieces);
    boolean isHeavy = Aggregates.functions(aggregate).stream().anyMatch(MergeGroups::isHeavy);
    boolean isWorthDividing = isHeavy && Arrays.stream(pieces).anyMatch(count -> count > 1);
    if (input.isWhole() && !(readsBuffers && isWorthDividing)) {
      return input.with(Aggregates.over(aggregate, input.plan()));
    }
    requireSameOrder(split);
    List<Expression> keys = list(aggregate.requiredChildDistributionExpressions().get());
    int[] groups = groupsWithinKeys ? pieces : split.whole();
    Repeatability repeatability = split.repeatability(child.node());
    if (groupsWithinKeys) {
      repeatability.require(keys);
    }
    split.used(readsBuffers ? Technique.TREE_MERGE : Technique.SALTED_AGGREGATE, input.counts());

    MergeGroups merge =
        new MergeGroups(
            split, pieces, groups, split.mostGroups(aggregate.groupingExpressions().size()));
    if (!aggregate.aggregateExpressions().isEmpty()
        && Aggregates.allInMode(aggregate, Aggregates.FINAL)) {
      repeatability.require(MergeGroups.dividedBuffers(aggregate, input.output()));
      return merge.finish(aggregate, input, readsBuffers);
    }
    if (Aggregates.allInMode(aggregate, Aggregates.COMPLETE) && !Aggregates.isKnown(child.node())) {
      // Spark 4.3 fuses the two phases when no exchange is between them.
      List<AggregateExpression> functions = list(aggregate.aggregateExpressions());
      repeatability.require(MergeGroups.dividedFunctions(functions));
      return merge.aggregate(
          list(aggregate.groupingExpressions()),
          functions,
          list(aggregate.resultExpressions()),
          input);
    }
    Spread regrouped = input.regroup(split, keys, groups);
    return regrouped.with(Aggregates.over(aggregate, regrouped.plan()));
  }

  /** Merging shrinks nothing unless a piece has many buffers: a tree is best when it is square. */
  private int[] piecesOfBuffers(Split split) {
    int[] pieces = split.piecesFor(load());
    List<AggregateFunction> functions = Aggregates.functions(aggregate);

    if (functions.stream().anyMatch(MergeGroups::isDivided)) {
      return pieces;
    }
    int mapTasks =
        AggregateLoad.shuffledBuffers(child).orElseThrow().stage().shuffle().numMappers();
    return split.each(hot -> Math.min(pieces[hot], (int) Math.ceil(Math.sqrt(mapTasks))));
  }

  /** Declines functions that merging the pieces in their order would not give Spark's result. */
  private void requireSameOrder(Split split) {
    if (!split.ties().isKept(child.node())) {
      return;
    }
    // Past 128 groups in a task, this operator puts the groups' first rows after their later ones.
    boolean reorders =
        aggregate instanceof ObjectHashAggregateExec && aggregate.groupingExpressions().nonEmpty();
    for (AggregateFunction function : OrderSensitivity.orderShowing(aggregate)) {
      boolean isRegrouped =
          !AggregateLoad.readsShuffledBuffers(child) || MergeGroups.isDivided(function);
      boolean differs =
          OrderSensitivity.picksByOrder(function)
              ? reorders
              : split.ties().repeatsEveryBit()
                  && isRegrouped
                  && !(function instanceof Min
                      || function instanceof Max
                      || OrderSensitivity.repeatsExactly(function));
      if (differs) {
        throw new Declined(Reason.ORDER_RELIED_ON, function.prettyName());
      }
    }
  }

  private Declined whyUndivided() {
    return Aggregates.functions(aggregate).stream()
        .filter(MergeGroups::keepsEveryValue)
        .findFirst()
        .map(function -> new Declined(Reason.RESULT_IS_ONE_ROW, function.prettyName()))
        .orElse(new Declined(Reason.ALREADY_COMBINED, ""));
  }

  /** Hot keys come before the others, which shows in a group that has several of them. */
  private boolean keepsGroupsInOrder(Split split, Ranges ranges) {
    List<Expression> grouping = Exprs.plain(list(aggregate.groupingExpressions()));
    return ranges.keys().size() <= ShuffleInput.keyCount(split.inputs())
        || ranges.keys().stream().allMatch(key -> Exprs.indexOf(grouping, key) >= 0);
  }

  /** Whether a group's result can be much larger than one of its buffers. */
  private boolean resultsCanGrow() {
    return Aggregates.functions(aggregate).stream().anyMatch(ImperativeAggregate.class::isInstance)
        || !MapRows.keepsSize(list(aggregate.resultExpressions()));
  }

  /**
   * Sorted ranges can be read one after the other, which leaves only their sort parallel. Any other
   * division would change what {@code first}, {@code collect_list} or a floating-point sum see.
   */
  private Spread inOrder(Split split, Spread input) {
    // The keys no longer come in order, and sorting them again might not keep ties in place.
    boolean needsKeyOrder = node() instanceof SortAggregateExec;
    if (input.ranges().filter(ranges -> keepsGroupsInOrder(split, ranges)).isEmpty()
        || needsKeyOrder) {
      String functions =
          Aggregates.functions(aggregate).stream()
              .filter(function -> !OrderSensitivity.ignoresOrder(function))
              .map(Expression::prettyName)
              .collect(Collectors.joining(", "));
      throw new Declined(Reason.ORDER_RELIED_ON, functions);
    }
    split.leftSerial(split.largestOfHot(child.load().rows()) * IN_ORDER_NANOS_PER_ROW);
    SparkPlan rows = new ChainPiecesExec(input.counts(), input.plan());
    return new Spread(Aggregates.over(aggregate, rows), split.whole());
  }
}
