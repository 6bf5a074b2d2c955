package io.unskew.aggregate;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.join.JoinSide;
import io.unskew.join.Tiles;
import io.unskew.split.Split;
import io.unskew.split.Spread;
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
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectList;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.PercentileBase;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.types.DataTypes;

/**
 * The final phase of an aggregation whose buffers are spread over pieces.
 *
 * <p>Spark's own final operator always computes the result. What comes before it only shrinks the
 * buffers, in parallel, to ones that give the same result: {@link NarrowPercentiles}, {@link
 * DivideValues}, or else one round of merging. So any mix of functions works.
 */
public final class MergeGroups {
  /** What one group adds to a hash table of attached results, generously. */
  private static final double BYTES_PER_GROUP = 128;

  private final Split split;
  private final int[] pieces;
  private final int[] groupPieces;
  private final double groups;

  /**
   * Sizes the merge.
   *
   * @param pieces the pieces that each hot partition's work deserves
   * @param groupPieces the pieces that its groups are divided among in the end
   * @param groups a measured bound on the groups of a hot partition; infinite if there is none
   */
  public MergeGroups(Split split, int[] pieces, int[] groupPieces, double groups) {
    this.split = split;
    this.pieces = pieces;
    this.groupPieces = groupPieces;
    this.groups = groups;
  }

  /** Whether merging this function's buffers is work that can be shared out. */
  public static boolean isHeavy(AggregateFunction function) {
    return function instanceof ImperativeAggregate && !keepsEveryValue(function);
  }

  static boolean keepsEveryValue(AggregateFunction function) {
    return function instanceof CollectList || function.prettyName().equals("listagg");
  }

  /** Whether the function's values are routed by content or read twice. */
  static boolean isDivided(AggregateFunction function) {
    return function instanceof PercentileBase || DivideValues.divides(function);
  }

  /** The functions whose input must be repeatable. */
  static List<AggregateExpression> dividedFunctions(List<AggregateExpression> functions) {
    return functions.stream().filter(e -> isDivided(e.aggregateFunction())).toList();
  }

  /** The buffer columns that must be repeatable. */
  static List<Attribute> dividedBuffers(BaseAggregateExec aggregate, List<Attribute> input) {
    return Buffer.allOf(aggregate, input).stream()
        .filter(buffer -> isDivided(buffer.function()))
        .map(Buffer::column)
        .toList();
  }

  /** Both phases of an aggregation over rows. */
  Spread aggregate(
      List<? extends NamedExpression> grouping,
      List<AggregateExpression> functions,
      List<? extends NamedExpression> results,
      Spread rows) {
    BaseAggregateExec last = Aggregates.twoPhase(grouping, functions, results, rows.plan());
    return finish(last, rows.with(Aggregates.over(Aggregates.partialOf(last), rows.plan())), false);
  }

  /**
   * Each row with the aggregates of its group, which follow its own columns in the order of {@code
   * functions}. The rows are read twice, and neither sorted nor shuffled.
   */
  public Spread attach(Spread rows, List<Expression> keys, List<AggregateExpression> functions) {
    if (!keys.stream().allMatch(key -> RowOrdering.isOrderable(key.dataType()))) {
      throw new Declined(Reason.INDIVISIBLE, "a key cannot be joined on");
    }
    List<AggregateFunction> calls =
        functions.stream().map(AggregateExpression::aggregateFunction).toList();
    Mergeability.require(calls);
    List<Alias> grouping = keys.stream().map(key -> Exprs.alias(key, "key")).toList();
    List<Alias> values =
        functions.stream().map(e -> Exprs.alias(e.resultAttribute(), "attached")).toList();
    List<NamedExpression> results = new ArrayList<>(Exprs.attributes(grouping));
    results.addAll(values);

    Supplier<Spread> readers = rows.share(split);
    Spread streamed = readers.get();
    // Stored, or every piece would merge all buffers again, and come to its own first() or last
    // bit.
    Spread perGroup =
        new MergeGroups(split, pieces, split.whole(), groups)
            .aggregate(grouping, functions, results, readers.get())
            .stored(split, "keep one result for all pieces");
    perGroup =
        perGroup.within(
            groups
                * (BYTES_PER_GROUP + calls.stream().mapToDouble(MergeGroups::resultBytes).sum()));
    Spread joined =
        new Tiles(
                new JoinSide(streamed.with(streamed.plan()), nullSafe(keys)),
                new JoinSide(perGroup, nullSafe(Exprs.attributes(grouping))))
            .join(split, Joins.INNER, Optional.empty());
    List<Attribute> output = new ArrayList<>(rows.output());
    output.addAll(Exprs.attributes(values));
    return joined.with(Plans.project(output, joined.plan()));
  }

  /** What a result adds to its group's row: without bound for a string, array or sketch. */
  private static double resultBytes(AggregateFunction function) {
    if (function instanceof FindBrackets brackets) {
      return brackets.resultBytes();
    }
    return UnsafeRow.isMutable(function.dataType()) ? 3 * Long.BYTES : Double.POSITIVE_INFINITY;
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
    return keys.isEmpty() ? List.of(Exprs.literal(0, DataTypes.IntegerType)) : result;
  }

  /**
   * Runs the final phase {@code last}.
   *
   * @param areShuffled whether the buffers are read from a shuffle, so that a piece may hold many
   *     for one group, and reading them again is cheap
   */
  Spread finish(BaseAggregateExec last, Spread buffers, boolean areShuffled) {
    List<AggregateFunction> functions = Aggregates.functions(last);
    Spread current = buffers;
    if (functions.stream().anyMatch(PercentileBase.class::isInstance)) {
      if (!areShuffled) {
        current = current.stored(split, "keep for two passes");
      }
      split.used(Technique.SELECTION, current.counts());
      current = NarrowPercentiles.apply(this, last, current);
    }
    UnaryOperator<SparkPlan> lastPhase = input -> Aggregates.over(last, input);
    if (functions.stream().anyMatch(DivideValues::divides)) {
      split.used(Technique.VALUE_HASH, pieces);
      DivideValues division = new DivideValues(last, current.output());
      current = division.reduce(split, current, pieces);
      lastPhase = division::lastPhase;
    } else if (areShuffled) {
      List<Attribute> keys = Exprs.attributes(list(last.groupingExpressions()));
      List<AggregateExpression> merged = list(last.aggregateExpressions());
      current = current.with(Buffer.merge(last, keys, merged, List.of(), current.plan()));
    }
    current = current.regroup(split, Exprs.plain(list(last.groupingExpressions())), groupPieces);
    return current.with(lastPhase.apply(current.plan()));
  }
}
