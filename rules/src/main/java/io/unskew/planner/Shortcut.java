package io.unskew.planner;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.BandAnalysis;
import io.unskew.analysis.NearestMatches;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.decision.Decision;
import io.unskew.decision.Skew;
import io.unskew.decision.Technique;
import io.unskew.exec.join.Band;
import io.unskew.exec.window.MovingFrame;
import io.unskew.rewrite.aggregate.UnboxValues;
import io.unskew.rewrite.join.BandSaving;
import io.unskew.rewrite.join.LateColumns;
import io.unskew.rewrite.window.MovingFrames;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * A better algorithm for one of Spark's operators, which returns the same rows in the same tasks.
 */
sealed interface Shortcut {
  /** What the operator has in common with its copies in a split. */
  Object identity();

  /**
   * The decision to take it; empty unless it is worthwhile. Only Spark's own plan can be weighed.
   */
  Optional<Decision> weigh();

  /**
   * Empty if this copy of the operator must stay.
   *
   * @param replace puts its second argument in place of its first, which is one of Spark's
   *     operators
   */
  Optional<SparkPlan> build(Optional<NearestMatches> nearest, BinaryOperator<SparkPlan> replace);

  /** Whether its rows serve only their own consumer, and not the twin of its stage. */
  default boolean differsFromTwin() {
    return false;
  }

  static Optional<Shortcut> of(SparkPlan node) {
    if (node instanceof WindowExec window) {
      return Optional.of(MovingFrames.of(window))
          .filter(frames -> !frames.isEmpty())
          .map(frames -> new OfWindow(window, frames));
    } else if (node instanceof ObjectHashAggregateExec aggregate) {
      return Optional.of(UnboxValues.callsIn(aggregate))
          .filter(calls -> !calls.isEmpty())
          .map(calls -> new OfAggregate(aggregate, calls));
    }
    return node instanceof BaseJoinExec join
        ? BandAnalysis.of(join).map(found -> new OfJoin(join, found.band()))
        : Optional.empty();
  }

  /** For an operator whose estimate knows what it saves. */
  private static Optional<Decision> weighRegion(SparkPlan node, Set<Technique> techniques) {
    Region region = Region.of(node);
    return !region.isMeasurable()
        ? Optional.empty()
        : region.rewrite().savedByShortcut().stream()
            .mapToObj(saved ->
                decide(
                    node, region.keyNames(), SkewFindings.heaviestKeys(region), techniques, saved))
            .findFirst();
  }

  private static Decision decide(
      SparkPlan node, List<String> keys, Skew skew, Set<Technique> techniques, double savedNanos) {
    String operator =
        node instanceof BaseJoinExec ? "Join" : node instanceof WindowExec ? "Window" : "Aggregate";
    return Outcome.of(
            SkewFindings.subject(node, operator, keys),
            skew,
            techniques,
            0,
            savedNanos,
            node,
            unused -> node)
        .decision();
  }

  /** Frames that take constant work a row. */
  record OfWindow(WindowExec window, List<MovingFrame> frames) implements Shortcut {
    @Override
    public Object identity() {
      return frames.stream().map(MovingFrame::window).toList();
    }

    @Override
    public Optional<Decision> weigh() {
      return weighRegion(window, Set.of(Technique.MOVING_FRAMES));
    }

    @Override
    public Optional<SparkPlan> build(
        Optional<NearestMatches> nearest, BinaryOperator<SparkPlan> replace) {
      return Optional.of(replace.apply(window, MovingFrame.evaluatedIn(window, frames)));
    }
  }

  /** Only the pairs within a band. */
  record OfJoin(BaseJoinExec join, Band band) implements Shortcut {
    @Override
    public Object identity() {
      return join.condition();
    }

    @Override
    public Optional<Decision> weigh() {
      SparkPlan node = (SparkPlan) join;
      Set<Technique> techniques =
          band.nearest() > 0
              ? Set.of(Technique.BAND_INDEX, Technique.NEAREST_MATCHES)
              : Set.of(Technique.BAND_INDEX);
      return Plans.isShuffledJoin(node)
          ? weighRegion(node, techniques)
          : BandSaving.ofUnshuffled(join)
              .map(saving ->
                  decide(
                      node,
                      KeyNames.of(list(join.leftKeys()), node),
                      Skew.UNKNOWN,
                      techniques,
                      saving.nanos()));
    }

    @Override
    public Optional<SparkPlan> build(
        Optional<NearestMatches> nearest, BinaryOperator<SparkPlan> replace) {
      return LateColumns.bandJoin(join, nearest, replace);
    }
  }

  /** Values in arrays. */
  record OfAggregate(ObjectHashAggregateExec aggregate, List<ExprId> identity) implements Shortcut {
    @Override
    public Optional<Decision> weigh() {
      List<String> keys =
          KeyNames.of(
              List.copyOf(Exprs.attributes(list(aggregate.groupingExpressions()))), aggregate);
      return UnboxValues.savedNanos(aggregate).stream()
          .mapToObj(saved ->
              decide(aggregate, keys, Skew.UNKNOWN, Set.of(Technique.UNBOXED_VALUES), saved))
          .findFirst();
    }

    @Override
    public Optional<SparkPlan> build(
        Optional<NearestMatches> nearest, BinaryOperator<SparkPlan> replace) {
      return Optional.of(replace.apply(aggregate, UnboxValues.apply(aggregate)));
    }

    /** The buffer of a list comes out sorted. */
    @Override
    public boolean differsFromTwin() {
      return true;
    }
  }
}
