package io.unskew.planner;

import io.unskew.config.Settings;
import io.unskew.decision.Decision;
import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.decision.Skew;
import io.unskew.decision.Technique;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.execution.SparkPlan;

/** The plan to run in place of one of Spark's, and why. */
record Outcome(SparkPlan plan, Decision decision) {
  /** A rewrite, which a dry run only records. */
  static Outcome of(
      Decision.Subject subject,
      Skew skew,
      Set<Technique> techniques,
      int splits,
      double savedNanos,
      SparkPlan original,
      Function<Decision, SparkPlan> rewritten) {
    Decision.Remedy remedy =
        new Decision.Remedy(techniques, splits, Math.max(0, Math.round(savedNanos / 1e6)));
    Optional<Refusal> dryRun =
        Refusal.when(Settings.of(original.conf()).isOn(Settings.DRY_RUN), Reason.DRY_RUN, "");
    Decision decision = new Decision(subject, skew, remedy, dryRun, false);
    return new Outcome(dryRun.isPresent() ? original : rewritten.apply(decision), decision);
  }
}
