package io.unskew.rewrite.aggregate;

import static io.unskew.compat.Exprs.concat;
import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.analysis.FunctionTraits;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.decision.Technique;
import io.unskew.exec.RowChecksum;
import io.unskew.exec.aggregate.BufferDigest;
import io.unskew.exec.aggregate.FindBrackets;
import io.unskew.rewrite.Pieces;
import io.unskew.rewrite.RewriteContext;
import io.unskew.rewrite.join.JoinSide;
import io.unskew.rewrite.join.Tiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import org.apache.spark.sql.types.DataTypes;

/**
 * The final phase of an aggregation whose buffers are spread over pieces.
 *
 * <p>Spark's own final operator always computes the result. What comes before it only shrinks the
 * buffers, in parallel, to ones that give the same result: {@link NarrowPercentiles}, {@link
 * DivideValues}, or else one round of merging. So any mix of functions works.
 *
 * @param pieces the pieces that each hot partition's work deserves
 * @param groupPieces the pieces that its groups are divided among in the end
 * @param groups a measured bound on the groups of a hot partition; infinite if there is none
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record MergeGroups(RewriteContext context, int[] pieces, int[] groupPieces, double groups) {
  /** What one group adds to a hash table of attached results, generously. */
  private static final double BYTES_PER_GROUP = 128;

  /**
   * Partial aggregates whose rows are about to be routed by value, or read twice, and that a retry
   * could change. The checksum leaves out what differs by arrival alone, such as the rounding of a
   * sum.
   */
  static Pieces verified(BaseAggregateExec aggregate, Pieces buffers) {
    List<Attribute> input = buffers.output();
    List<Expression> values =
        new ArrayList<>(input.subList(0, aggregate.groupingExpressions().size()));
    for (Buffer buffer : Buffer.allOf(aggregate, input)) {
      if (FunctionTraits.isDivided(buffer.function())) {
        values.add(new BufferDigest(buffer.function()).call(DataTypes.LongType, buffer.columns()));
      } else if (buffer.function() instanceof DeclarativeAggregate
          && FunctionTraits.of(buffer.function()).repeatsExactly()) {
        values.addAll(buffer.columns());
      }
    }
    return buffers.verified(new RowChecksum(values, input, false));
  }

  /** The buffer columns whose values are routed or read twice. */
  static List<Attribute> dividedBuffers(BaseAggregateExec aggregate, List<Attribute> input) {
    return Buffer.allOf(aggregate, input).stream()
        .filter(buffer -> FunctionTraits.isDivided(buffer.function()))
        .map(Buffer::column)
        .toList();
  }

  /** Both phases of an aggregation over rows. */
  Pieces aggregate(
      List<? extends NamedExpression> grouping,
      List<AggregateExpression> functions,
      List<? extends NamedExpression> results,
      Pieces rows,
      boolean mayChange) {
    BaseAggregateExec last = Aggregates.twoPhase(grouping, functions, results, rows.plan());
    return finish(
        last, rows.with(over(context, Aggregates.partialOf(last), rows.plan())), false, mayChange);
  }

  /**
   * Each row with the aggregates of its group, which follow its own columns in the order of {@code
   * totals}. The rows are read twice, and neither sorted nor shuffled.
   */
  public Pieces attach(Pieces rows, List<Expression> keys, List<? extends Expression> totals) {
    List<AggregateExpression> functions = Exprs.collect(totals, AggregateExpression.class);
    boolean canJoin = keys.stream().allMatch(key -> RowOrdering.isOrderable(key.dataType()));
    List<AggregateFunction> calls =
        functions.stream().map(AggregateExpression::aggregateFunction).toList();

    List<Alias> grouping = keys.stream().map(key -> Exprs.alias(key, "key")).toList();
    List<Alias> values =
        totals.stream()
            .map(total ->
                Exprs.alias(
                    Exprs.replace(
                        total,
                        e -> e instanceof AggregateExpression call ? call.resultAttribute() : e),
                    "attached"))
            .toList();
    List<NamedExpression> results = concat(Exprs.attributes(grouping), values);

    Supplier<Pieces> readers = rows.share(context);
    Pieces streamed = readers.get();
    // The totals are computed once and stored. Pieces that each computed their own could
    // disagree on first() or on the rounding of a sum.
    Pieces perGroup =
        new MergeGroups(context, pieces, context.whole(), groups)
            .aggregate(grouping, functions, results, readers.get(), false)
            .verifiedIf(
                calls.stream()
                    .anyMatch(
                        f -> !(f instanceof FindBrackets || FunctionTraits.of(f).ignoresOrder())))
            .stored(context, "keep one result for all pieces");
    perGroup =
        perGroup.within(
            groups
                * (BYTES_PER_GROUP + totals.stream().mapToDouble(MergeGroups::resultBytes).sum()));
    Pieces joined =
        new Tiles(
                new JoinSide(streamed.with(streamed.plan()), nullSafe(keys)),
                new JoinSide(perGroup, nullSafe(Exprs.attributes(grouping))))
            .join(context, Joins.INNER, Optional.empty());
    List<Attribute> output = concat(rows.output(), Exprs.attributes(values));
    return joined
        .with(Plans.project(output, joined.plan()))
        .unless(Refusal.when(!canJoin, Reason.INDIVISIBLE, "a key cannot be joined on"))
        .unless(FunctionTraits.checkMergeable(calls));
  }

  /**
   * One of Spark's aggregates over pieces. Where order counts, its sort must not move a group's
   * rows.
   */
  static SparkPlan over(RewriteContext context, BaseAggregateExec aggregate, SparkPlan input) {
    boolean keepsOrder = aggregate instanceof SortAggregateExec && context.ties().mergesInOrder();
    List<SortOrder> byGroup = Exprs.ascending(Exprs.plain(list(aggregate.groupingExpressions())));
    return Aggregates.over(aggregate, keepsOrder ? Plans.stablySorted(byGroup, input) : input);
  }

  /** What a total adds to its group's row: without bound for a string, array or sketch. */
  private static double resultBytes(Expression total) {
    if (total instanceof AggregateExpression call
        && call.aggregateFunction() instanceof FindBrackets brackets) {
      return brackets.resultBytes();
    }
    return UnsafeRow.isMutable(total.dataType()) ? 3 * Long.BYTES : Double.POSITIVE_INFINITY;
  }

  /** Join keys under which NULL equals NULL, as it does in a group. */
  private static List<Expression> nullSafe(List<? extends Expression> keys) {
    List<Expression> result = new ArrayList<>();
    for (Expression key : keys) {
      if (!key.dataType().equals(DataTypes.NullType)) {
        result.add(new Coalesce(seq(List.of(key, Exprs.zeroOf(key.dataType())))));
      }
      result.add(new IsNull(key));
    }
    return keys.isEmpty() ? List.of(new Literal(0, DataTypes.IntegerType)) : result;
  }

  /**
   * Runs the final phase {@code last}.
   *
   * @param mayChange whether a retry could change what the buffers are routed by
   * @param areShuffled whether the buffers are read from a shuffle, so that a piece may hold many
   *     for one group, and reading them again is cheap
   */
  Pieces finish(BaseAggregateExec last, Pieces buffers, boolean areShuffled, boolean mayChange) {
    List<AggregateFunction> functions = Aggregates.functions(last);
    Pieces current = mayChange ? verified(last, buffers) : buffers;
    if (functions.stream().anyMatch(FunctionTraits::selectsByRank)) {
      if (!areShuffled || mayChange) {
        current = current.stored(context, "keep for two passes");
      }

      current =
          NarrowPercentiles.apply(this, last, current.dividedBy(Technique.PARALLEL_SELECTION));
    }
    UnaryOperator<SparkPlan> lastPhase = input -> over(context, last, input);
    if (functions.stream().anyMatch(FunctionTraits::dividesByValue)) {

      DivideValues division = new DivideValues(last, current.output());
      current = division.reduce(context, current, pieces).dividedBy(Technique.VALUE_HASH);
      lastPhase = division::lastPhase;
    } else if (areShuffled) {
      List<Attribute> keys = Exprs.attributes(list(last.groupingExpressions()));
      List<AggregateExpression> merged = list(last.aggregateExpressions());
      current =
          PresortLists.apply(
              last, current.with(Buffer.merge(last, keys, merged, List.of(), current.plan())));
    } else {
      current = PresortLists.apply(last, current);
    }
    current = current.regroup(context, Exprs.plain(list(last.groupingExpressions())), groupPieces);
    return current.with(lastPhase.apply(current.plan()));
  }
}
