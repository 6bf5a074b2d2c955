package io.unskew.planner;

import io.unskew.analysis.NearestMatches;
import io.unskew.analysis.RowOrder;
import io.unskew.compat.Plans;
import io.unskew.decision.Decision;
import io.unskew.exec.UnskewExec;
import io.unskew.report.DecisionLog;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Takes each {@link Shortcut} of a stage that is worthwhile. A shortcut needs nothing of the
 * operators above it. This runs after the split, and serves its cold and its hot branch alike.
 */
public final class ShortcutPlanner {
  private final DecisionLog log;

  /** By the identity of a shortcut. */
  private final Map<Object, Decision> worthwhile = new HashMap<>();

  /** Empty where two joins with one condition have different consumers. */
  private final Map<Object, Optional<NearestMatches>> nearest = new HashMap<>();

  private final Set<Object> recorded = new HashSet<>();

  private ShortcutPlanner(DecisionLog log) {
    this.log = log;
  }

  public static SparkPlan plan(SparkPlan stage, DecisionLog log) {
    ShortcutPlanner planner = new ShortcutPlanner(log);
    planner.weigh(stage);
    return planner.worthwhile.isEmpty() ? stage : planner.replace(stage);
  }

  private void weigh(SparkPlan node) {
    Shortcut.of(node)
        .ifPresent(shortcut -> {
          shortcut.weigh().ifPresent(decision -> worthwhile.put(shortcut.identity(), decision));
          nearest.merge(
              shortcut.identity(),
              NearestMatches.of(node),
              (one, other) -> one.filter(unused -> one.equals(other)));
        });
    (node instanceof UnskewExec split ? List.of(split.original()) : Plans.children(node))
        .forEach(this::weigh);
  }

  private SparkPlan replace(SparkPlan original) {
    SparkPlan node = original.mapChildren(this::replace);
    Shortcut shortcut = Shortcut.of(node).orElse(null);
    Decision decision = shortcut == null ? null : worthwhile.get(shortcut.identity());
    if (shortcut == null || decision == null) {
      return node;
    }
    Optional<SparkPlan> faster =
        shortcut.build(
            nearest.getOrDefault(shortcut.identity(), Optional.empty()),
            (own, plan) ->
                UnskewExec.exactly(
                    own,
                    RowOrder.of(own),
                    shortcut.differsFromTwin(),
                    decision,
                    () -> log.markApplied(decision),
                    plan));
    if (faster.isPresent() && recorded.add(shortcut.identity())) {
      log.addInsteadOfIdle(decision);
    }
    return faster.filter(unused -> decision.refusal().isEmpty()).orElse(node);
  }
}
