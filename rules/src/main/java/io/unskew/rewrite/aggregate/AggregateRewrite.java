package io.unskew.rewrite.aggregate;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.FunctionTraits;
import io.unskew.analysis.OrderSensitivity;
import io.unskew.analysis.Repeatability;
import io.unskew.analysis.ShuffleInput;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.cost.OperatorCosts;
import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.decision.Technique;
import io.unskew.exec.PiecesExec;
import io.unskew.exec.window.Ranges;
import io.unskew.rewrite.OperatorRewrite;
import io.unskew.rewrite.Pieces;
import io.unskew.rewrite.RewriteContext;
import io.unskew.rewrite.RowWiseRewrite;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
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
public final class AggregateRewrite extends OperatorRewrite {

  private final BaseAggregateExec aggregate;
  private final boolean groupsWithinKeys;

  public AggregateRewrite(BaseAggregateExec aggregate, OperatorRewrite child, int shuffleKeys) {
    super(
        (SparkPlan) aggregate, AggregateEstimate.of(aggregate, child, shuffleKeys), List.of(child));
    this.aggregate = aggregate;
    this.groupsWithinKeys = aggregate.groupingExpressions().size() > shuffleKeys;
  }

  @Override
  protected Optional<Refusal> check(RewriteContext context) {
    return Refusal.first(
        context.checkOn(Settings.AGGREGATE).filter(off -> Plans.needsDistribution(node())),
        OrderSensitivity.reliesOnOrder(aggregate)
            ? Optional.empty()
            : FunctionTraits.checkMergeable(Aggregates.functions(aggregate)));
  }

  @Override
  public Pieces build(RewriteContext context, int[] wanted) {
    if (OrderSensitivity.reliesOnOrder(aggregate)) {
      return inOrder(context, child().build(context, context.piecesFor(estimate())));
    } else if (!Plans.needsDistribution(node())) {
      return over(child().build(context, atLeastOwnNeed(context, wanted)))
          .unless(checkSameOrder(context));
    }
    return complete(context);
  }

  private Pieces over(Pieces input) {
    return input.with(Aggregates.over(aggregate, input.plan()));
  }

  private Pieces complete(RewriteContext context) {
    boolean readsBuffers = AggregateEstimate.readsShuffledBuffers(child());
    boolean isHeavy =
        Aggregates.functions(aggregate).stream().anyMatch(f -> FunctionTraits.of(f).isHeavy());
    if (readsBuffers && !isHeavy) {
      Pieces input =
          child()
              .build(context, context.whole())
              .leftWhole(whyUndivided(), context.largestOfHot(estimate().rows()));
      return resultsCanGrow() ? over(input) : over(input).within(2 * input.largestBytes());
    }
    int[] pieces = readsBuffers ? piecesOfBuffers(context) : context.piecesFor(estimate());
    Pieces input = child().build(context, pieces);
    if (input.isWhole() && !(readsBuffers && Arrays.stream(pieces).anyMatch(count -> count > 1))) {
      return over(input);
    }
    List<Expression> keys = list(aggregate.requiredChildDistributionExpressions().get());
    int[] groups = groupsWithinKeys ? pieces : context.whole();
    Repeatability repeatability = context.repeatability(child().node());
    input =
        input
            .unless(checkSameOrder(context))
            .unless(repeatability.check(keys).filter(why -> groupsWithinKeys))
            .dividedBy(readsBuffers ? Technique.TREE_MERGE : Technique.SALTED_AGGREGATE);
    MergeGroups merge =
        new MergeGroups(
            context, pieces, groups, context.mostGroups(aggregate.groupingExpressions().size()));
    List<AggregateExpression> functions = list(aggregate.aggregateExpressions());
    if (!functions.isEmpty() && Aggregates.allInMode(aggregate, Aggregates.FINAL)) {
      return merge.finish(
          aggregate,
          input.unless(repeatability.check(MergeGroups.dividedBuffers(aggregate, input.output()))),
          readsBuffers);
    } else if (Aggregates.allInMode(aggregate, Aggregates.COMPLETE)
        && !Aggregates.isKnown(child().node())) {
      // Spark 4.3 fuses the two phases when no exchange is between them.
      return merge.aggregate(
          list(aggregate.groupingExpressions()),
          functions,
          list(aggregate.resultExpressions()),
          input.unless(repeatability.check(MergeGroups.dividedFunctions(functions))));
    }
    return over(input.regroup(context, keys, groups));
  }

  /** Merging shrinks nothing unless a piece has many buffers: a tree is best when it is square. */
  private int[] piecesOfBuffers(RewriteContext context) {
    int[] pieces = context.piecesFor(estimate());
    List<AggregateFunction> functions = Aggregates.functions(aggregate);

    if (functions.stream().anyMatch(FunctionTraits::isDivided)) {
      return pieces;
    }
    int mapTasks = AggregateEstimate.shuffledBuffers(child()).orElseThrow().mapTasks();
    return context.each(hot -> Math.min(pieces[hot], (int) Math.ceil(Math.sqrt(mapTasks))));
  }

  /**
   * Refuses functions for which merging the pieces in their order would not give Spark's result.
   */
  private Optional<Refusal> checkSameOrder(RewriteContext context) {
    // Past 128 groups in a task, this operator puts the groups' first rows after their later ones.
    boolean reorders =
        aggregate instanceof ObjectHashAggregateExec && aggregate.groupingExpressions().nonEmpty();
    for (AggregateFunction function : OrderSensitivity.orderShowing(aggregate)) {
      FunctionTraits traits = FunctionTraits.of(function);
      boolean isRegrouped =
          !AggregateEstimate.readsShuffledBuffers(child()) || FunctionTraits.isDivided(function);
      boolean differs =
          traits.picksByOrder()
              ? reorders
              : context.ties().repeatsEveryBit()
                  && isRegrouped
                  && traits.state() != FunctionTraits.State.ONE_VALUE
                  && !traits.repeatsExactly();
      if (differs && context.ties().isKept(child().node())) {
        return Optional.of(new Refusal(Reason.ORDER_RELIED_ON, function.prettyName()));
      }
    }
    return Optional.empty();
  }

  private Refusal whyUndivided() {
    return Aggregates.functions(aggregate).stream()
        .filter(f -> FunctionTraits.of(f).state() == FunctionTraits.State.LIST)
        .findFirst()
        .map(function -> new Refusal(Reason.RESULT_IS_ONE_ROW, function.prettyName()))
        .orElse(new Refusal(Reason.ALREADY_COMBINED, ""));
  }

  /** Hot keys come before the others, which shows in a group that has several of them. */
  private boolean keepsGroupsInOrder(RewriteContext context, Ranges ranges) {
    List<Expression> grouping = Exprs.plain(list(aggregate.groupingExpressions()));
    return ranges.keys().size() <= ShuffleInput.keyCount(context.inputs())
        || ranges.keys().stream().allMatch(key -> Exprs.indexOf(grouping, key) >= 0);
  }

  /** Whether a group's result can be much larger than one of its buffers. */
  private boolean resultsCanGrow() {
    return Aggregates.functions(aggregate).stream().anyMatch(ImperativeAggregate.class::isInstance)
        || !RowWiseRewrite.keepsSize(list(aggregate.resultExpressions()));
  }

  /**
   * Sorted ranges can be read one after the other, which leaves only their sort parallel. Any other
   * division would change what {@code first}, {@code collect_list} or a floating-point sum see.
   */
  private Pieces inOrder(RewriteContext context, Pieces input) {
    // The keys no longer come in order, and sorting them again might not keep ties in place.
    boolean needsKeyOrder = node() instanceof SortAggregateExec;
    String functions =
        Aggregates.functions(aggregate).stream()
            .filter(function -> !FunctionTraits.of(function).ignoresOrder())
            .map(Expression::prettyName)
            .collect(Collectors.joining(", "));
    boolean losesOrder =
        needsKeyOrder
            || input.ranges().filter(ranges -> keepsGroupsInOrder(context, ranges)).isEmpty();
    return over(input.with(PiecesExec.chain(input.counts(), input.plan()), context.whole()))
        .costing(
            0, context.largestOfHot(child().estimate().rows()) * OperatorCosts.AGGREGATE_IN_ORDER)
        .unless(Refusal.when(losesOrder, Reason.ORDER_RELIED_ON, functions));
  }
}
