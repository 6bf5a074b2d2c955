package io.unskew.planner;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.BandAnalysis;
import io.unskew.analysis.NearestMatches;
import io.unskew.analysis.RowOrder;
import io.unskew.compat.Plans;
import io.unskew.decision.Decision;
import io.unskew.decision.Skew;
import io.unskew.decision.Technique;
import io.unskew.exec.UnskewExec;
import io.unskew.exec.window.MovingFrame;
import io.unskew.report.DecisionLog;
import io.unskew.rewrite.join.BandSaving;
import io.unskew.rewrite.join.LateColumns;
import io.unskew.rewrite.window.MovingFrames;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * Replaces work that grows with the square of a key's rows: joins on a band, and frames that are
 * added up anew for every row. A shortcut returns the same rows in the same tasks and order, so it
 * needs nothing of the operators above. It runs after the split, and serves its cold and hot branch
 * alike.
 */
public final class ShortcutPlanner {
  private final DecisionLog log;

  /** By what all copies of an operator have in common: its condition, or its moving functions. */
  private final Map<Object, Decision> worthwhile = new HashMap<>();

  private final Set<Decision> recorded = Collections.newSetFromMap(new IdentityHashMap<>());

  /** Empty where two joins with one condition have different consumers. */
  private final Map<Object, Optional<NearestMatches>> nearest = new HashMap<>();

  private ShortcutPlanner(DecisionLog log) {
    this.log = log;
  }

  public static SparkPlan plan(SparkPlan stage, DecisionLog log) {
    ShortcutPlanner planner = new ShortcutPlanner(log);
    planner.weigh(stage);
    return planner.worthwhile.isEmpty() ? stage : planner.replace(stage);
  }

  private static Optional<Object> identityOf(SparkPlan node) {
    if (node instanceof WindowExec window) {
      List<WindowExpression> moving =
          MovingFrames.of(window).stream().map(MovingFrame::window).toList();
      return moving.isEmpty() ? Optional.empty() : Optional.of(moving);
    }
    return node instanceof BaseJoinExec join
        ? BandAnalysis.of(join).map(unused -> join.condition())
        : Optional.empty();
  }

  /** Estimates come from Spark's own plan, whose leaves are the sampled shuffles. */
  private void weigh(SparkPlan node) {
    identityOf(node)
        .ifPresent(identity -> {
          shortcutOf(node).ifPresent(decision -> worthwhile.put(identity, decision));
          if (node instanceof BaseJoinExec join) {
            nearest.merge(
                identity,
                NearestMatches.of(join),
                (one, other) -> one.filter(unused -> one.equals(other)));
          }
        });
    (node instanceof UnskewExec split ? List.of(split.original()) : Plans.children(node))
        .forEach(this::weigh);
  }

  private static Optional<Decision> shortcutOf(SparkPlan node) {
    if (!Plans.needsDistribution(node)) {
      BaseJoinExec join = (BaseJoinExec) node;
      return BandSaving.ofUnshuffled(join)
          .map(saving ->
              shortcut(
                  node, KeyNames.of(list(join.leftKeys()), node), Skew.UNKNOWN, saving.nanos()));
    }
    Region region = Region.of(node);
    if (!region.isMeasurable()) {
      return Optional.empty();
    }
    return region.rewrite().savedByShortcut().stream()
        .mapToObj(
            saved -> shortcut(node, region.keyNames(), SkewFindings.heaviestKeys(region), saved))
        .findFirst();
  }

  private static Decision shortcut(
      SparkPlan node, List<String> keys, Skew skew, double savedNanos) {

    Set<Technique> techniques = EnumSet.of(Technique.MOVING_FRAMES);
    if (node instanceof BaseJoinExec join) {
      boolean usesNearest =
          BandAnalysis.of(join).filter(found -> found.band().nearest() > 0).isPresent();
      techniques =
          EnumSet.of(
              Technique.BAND_INDEX, usesNearest ? Technique.NEAREST_MATCHES : Technique.BAND_INDEX);
    }
    Decision.Subject subject =
        SkewFindings.subject(node, node instanceof BaseJoinExec ? "Join" : node.nodeName(), keys);
    return Outcome.of(subject, skew, techniques, 0, savedNanos, node, unused -> node).decision();
  }

  private SparkPlan replace(SparkPlan original) {
    SparkPlan node = original.mapChildren(this::replace);
    Optional<Object> identity = identityOf(node);
    Decision decision = identity.map(worthwhile::get).orElse(null);
    if (decision == null) {
      return node;
    }
    Optional<SparkPlan> faster =
        node instanceof WindowExec window
            ? Optional.of(MovingFrame.evaluatedIn(window, MovingFrames.of(window)))
            : LateColumns.bandJoin((BaseJoinExec) node, identity.flatMap(nearest::get));
    if (faster.isPresent() && recorded.add(decision)) {
      log.addInsteadOfIdle(decision);
    }
    return faster
        .filter(unused -> decision.refusal().isEmpty())
        .<SparkPlan>map(plan ->
            UnskewExec.exactly(
                original, RowOrder.of(original), decision, () -> log.markApplied(decision), plan))
        .orElse(node);
  }
}
