package io.unskew.analysis;

import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.exec.join.Band;
import io.unskew.exec.join.Bound;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec;
import org.apache.spark.sql.execution.joins.CartesianProductExec;
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/**
 * Finds the {@link Band} of a join. A pair outside a bound is skipped, so every test that Spark
 * would evaluate before it comes to that bound must be unable to fail for the pair.
 *
 * @param isNarrow whether a value is bounded from both ends
 * @param isWholeCondition whether nearly every pair within the bounds is a match
 */
public record BandAnalysis(Band band, boolean isNarrow, boolean isWholeCondition) {
  private static final int MAX_BOUNDS = 4;

  public static Optional<BandAnalysis> of(BaseJoinExec join) {
    return of(join, NearestMatches.of((SparkPlan) join));
  }

  public static Optional<BandAnalysis> of(BaseJoinExec join, Optional<NearestMatches> nearest) {
    if (!canStandIn(join)) {
      return Optional.empty();
    }
    AttributeSet streamed = Joins.streamed(join).outputSet();
    AttributeSet buffered = Joins.buffered(join).outputSet();
    List<Bound> bounds = new ArrayList<>();
    List<Expression> parts = new ArrayList<>();
    boolean cannotFail = true;
    boolean isWhole = true;
    for (Expression test : Exprs.conjuncts(join.condition().get())) {
      List<Bound> own = new Inequalities(streamed, buffered).of(test);
      // The index evaluates both sides of a bound, and a gap rules an overflow out.
      if (own.isEmpty()
          || !(test instanceof BinaryComparison)
          || bounds.size() + own.size() > MAX_BOUNDS) {
        List<Expression> fallible = Fallibility.fallibleParts(test);
        cannotFail =
            fallible.stream()
                .allMatch(
                    part -> Inequalities.isOf(part, streamed) || Inequalities.isOf(part, buffered));
        if (!cannotFail) {
          break;
        }
        parts.addAll(fallible);
      }
      own.stream().limit(MAX_BOUNDS - bounds.size()).forEach(bounds::add);
      isWhole &= !own.isEmpty() || (test instanceof Not not && not.child() instanceof EqualTo);
    }
    if (bounds.isEmpty()) {
      return Optional.empty();
    } else if (!cannotFail) {
      // After a NULL, Spark goes on to the later tests.
      bounds.replaceAll(Bound::passingNull);
    }
    Optional<Bound> ranked =
        nearest
            .filter(unused -> !Joins.tracksBuffered(join))
            .flatMap(wanted -> bounds.stream().filter(wanted::startsAt).findFirst());
    Optional<Bound> paired =
        bounds.stream()
            .filter(one -> bounds.stream().anyMatch(other -> encloses(one, other)))
            .findFirst();
    Collections.swap(bounds, 0, bounds.indexOf(ranked.or(() -> paired).orElse(bounds.get(0))));
    Band band =
        new Band(
            List.copyOf(bounds),
            parts.stream().filter(part -> Inequalities.isOf(part, streamed)).toList(),
            parts.stream().filter(part -> Inequalities.isOf(part, buffered)).toList(),
            cannotFail,
            ranked.flatMap(unused -> nearest).map(NearestMatches::values).orElse(0));
    return Optional.of(
        new BandAnalysis(
            band, paired.isPresent() || enclosesInterval(bounds), isWhole && cannotFail));
  }

  private static boolean canStandIn(BaseJoinExec join) {
    JoinType type = join.joinType();
    boolean isKnownType =
        type instanceof InnerLike
            || Joins.testsExistence(type)
            || Joins.keepsUnmatchedLeft(type)
            || Joins.keepsUnmatchedRight(type);
    boolean isKnownOperator =
        join instanceof SortMergeJoinExec
            || join instanceof BroadcastNestedLoopJoinExec
            || join instanceof CartesianProductExec
            || ((join instanceof BroadcastHashJoinExec || join instanceof ShuffledHashJoinExec)
                && !Joins.tracksBuffered(join));
    SparkPlan node = (SparkPlan) join;
    return isKnownType
        && isKnownOperator
        && join.condition().isDefined()
        && Plans.isDeterministic(node)
        && !Plans.hasExpression(node, PlanExpression.class::isInstance)
        && Settings.of(node.conf()).isOn(Settings.JOIN);
  }

  private static boolean encloses(Bound one, Bound other) {
    return one.isUpper() != other.isUpper()
        && (one.key().references().intersect(other.key().references()).nonEmpty()
            || one.limit().references().intersect(other.limit().references()).nonEmpty());
  }

  /** Two intervals overlap if each starts before the other ends. */
  private static boolean enclosesInterval(List<Bound> bounds) {
    return bounds.stream()
        .anyMatch(one ->
            bounds.stream()
                .anyMatch(other ->
                    one.isUpper() != other.isUpper()
                        && one.key().dataType().equals(other.key().dataType())));
  }

  /** The columns of one side that the bounds read. */
  public List<Attribute> columnsOf(SparkPlan side) {
    return Plans.columnsReadBy(
        band.bounds().stream().flatMap(bound -> Stream.of(bound.key(), bound.limit())).toList(),
        side);
  }
}
