package io.unskew.planner;

import static io.unskew.compat.Scala.seq;

import io.unskew.analysis.DownstreamNeeds;
import io.unskew.analysis.ShuffleOffer;
import io.unskew.compat.Plans;
import io.unskew.compat.SparkVersions;
import io.unskew.decision.Decision;
import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.decision.Skew;
import io.unskew.exec.UnskewExec;
import io.unskew.report.DecisionLog;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ValidateRequirements;

/** Finds the regions of a stage from the top, has each one planned, and records the decisions. */
public final class StagePlanner {
  private final List<Decision> decisions = new ArrayList<>();
  private final DecisionLog log;

  private StagePlanner(DecisionLog log) {
    this.log = log;
  }

  public static SparkPlan plan(SparkPlan stage, DownstreamNeeds needs, DecisionLog log) {
    StagePlanner planner = new StagePlanner(log);
    SparkPlan rewritten = planner.visit(stage, needs);
    boolean isValid = rewritten == stage || ValidateRequirements.validate(rewritten);
    for (Decision made : planner.decisions) {
      log.add(
          isValid || made.refusal().isPresent()
              ? made
              : Decision.refused(
                  made.subject(), made.skew(), new Refusal(Reason.INVALID_PLAN, "")));
    }
    return isValid ? rewritten : stage;
  }

  private SparkPlan visit(SparkPlan node, DownstreamNeeds needs) {
    if (node instanceof UnskewExec) {
      return node;
    }
    Optional<Region> found = Region.at(node);
    if (found.isEmpty()) {
      return visitChildren(node, needs);
    }
    Region region = found.get();
    Optional<Refusal> unreadable =
        Refusal.first(
            Refusal.when(
                node.exists(SparkVersions::spreadsNullKeys),
                Reason.UNSUPPORTED_SHUFFLE,
                SparkVersions.SPREAD_NULL_KEYS),
            Refusal.when(
                region.isMeasurable() && !ShuffleOffer.of(region.inputs()).readsMapRanges(),
                Reason.UNSUPPORTED_SHUFFLE,
                "a columnar engine runs this stage"));
    unreadable.ifPresent(
        why ->
            decisions.add(
                Decision.refused(
                    SkewFindings.subject(node, region.keyNames()), Skew.UNKNOWN, why)));
    if (unreadable.isPresent() || !region.isMeasurable()) {
      return node;
    }
    RegionPlanner.Outcome outcome = new RegionPlanner(region, needs).plan(log::markApplied);
    decisions.add(outcome.decision());
    return outcome.plan();
  }

  private SparkPlan visitChildren(SparkPlan node, DownstreamNeeds needs) {
    List<SparkPlan> visited = new ArrayList<>();
    for (SparkPlan child : Plans.children(node)) {
      DownstreamNeeds below = needs.below(node, visited.size());
      // A region that started at this child would have taken the node in.
      boolean wasSearched = Region.absorbedInput(node).filter(input -> input == child).isPresent();
      visited.add(wasSearched ? visitChildren(child, below) : visit(child, below));
    }
    return node.withNewChildren(seq(visited));
  }
}
