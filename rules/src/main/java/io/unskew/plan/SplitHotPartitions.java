package io.unskew.plan;

import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Plans;
import io.unskew.compat.SparkVersions;
import io.unskew.decision.Decision;
import io.unskew.decision.DecisionLog;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.decision.Skew;
import io.unskew.exec.UnskewExec;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadRule;
import org.apache.spark.sql.execution.exchange.ENSURE_REQUIREMENTS$;
import org.apache.spark.sql.execution.exchange.REPARTITION_BY_COL$;
import org.apache.spark.sql.execution.exchange.REPARTITION_BY_NUM$;
import org.apache.spark.sql.execution.exchange.ShuffleOrigin;
import org.apache.spark.sql.execution.exchange.ValidateRequirements;

/**
 * Splits the hot partitions of a stage whose inputs have finished.
 *
 * <p>As a query-stage optimizer rule it is not costed, so it may add shuffles, which a re-plan may
 * not. As an {@link AQEShuffleReadRule} it is skipped where a cached plan's layout must stay, and
 * checked against the distribution that the query requires.
 */
public final class SplitHotPartitions extends GuardedRule implements AQEShuffleReadRule {
  public SplitHotPartitions(SparkSession session) {
    super(session);
  }

  @Override
  public scala.collection.immutable.List<ShuffleOrigin> supportedShuffleOrigins() {
    return seq(
        List.of(
            ENSURE_REQUIREMENTS$.MODULE$,
            REPARTITION_BY_COL$.MODULE$,
            REPARTITION_BY_NUM$.MODULE$));
  }

  @Override
  SparkPlan rewrite(SparkPlan stage) {
    return isStreaming(stage) ? stage : split(stage, Consumers.ofStage(stage), decisionLog());
  }

  static SparkPlan split(SparkPlan stage, Consumers consumers, DecisionLog log) {
    List<Decision> decisions = new ArrayList<>();
    SparkPlan rewritten = visit(stage, consumers, decisions);
    if (rewritten != stage && !ValidateRequirements.validate(rewritten)) {
      Declined why = new Declined(Reason.INVALID_PLAN, "");
      decisions.replaceAll(made -> made.reason().isEmpty() ? made.declined(why) : made);
      rewritten = stage;
    }
    decisions.forEach(log::add);
    return rewritten;
  }

  private static SparkPlan visit(SparkPlan node, Consumers consumers, List<Decision> decisions) {
    if (node instanceof UnskewExec) {
      return node;
    }
    Optional<Region> region = Region.at(node);
    if (region.isEmpty()) {
      return visitChildren(node, consumers, decisions);
    } else if (Plans.exists(node, SparkVersions::spreadsNullKeys)) {
      Declined why = new Declined(Reason.UNSUPPORTED_SHUFFLE, SparkVersions.SPREAD_NULL_KEYS);
      Decision.Subject subject = Findings.subject(node, List.of());
      decisions.add(new Decision(subject, Skew.UNKNOWN, Decision.Remedy.NONE, why));
      return node;
    } else if (!region.get().isMeasurable()) {
      return node;
    }
    SplitRegion.Outcome outcome = SplitRegion.apply(region.get(), consumers);
    decisions.add(outcome.decision());
    return outcome.plan();
  }

  private static SparkPlan visitChildren(
      SparkPlan node, Consumers consumers, List<Decision> decisions) {
    List<SparkPlan> children = Plans.children(node);
    List<SparkPlan> visited = new ArrayList<>();
    for (int i = 0; i < children.size(); i++) {
      SparkPlan child = children.get(i);
      // A region that started at this child would have taken the node in.
      boolean wasSearched = Region.absorbedInput(node).filter(input -> input == child).isPresent();
      visited.add(
          wasSearched
              ? visitChildren(child, consumers.below(node, i), decisions)
              : visit(child, consumers.below(node, i), decisions));
    }
    return node.withNewChildren(seq(visited));
  }
}
