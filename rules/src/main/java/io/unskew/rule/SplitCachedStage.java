package io.unskew.rule;

import io.unskew.analysis.DownstreamNeeds;
import io.unskew.analysis.PlanTags;
import io.unskew.compat.SparkVersions;
import io.unskew.planner.StagePlanner;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Spark keeps the layout of a cached plan by skipping {@link SplitHotPartitions} for its last
 * stage. This rule splits that stage and restores its layout.
 */
public final class SplitCachedStage extends GuardedRule {
  public SplitCachedStage(SparkSession session) {
    super(session);
  }

  @Override
  SparkPlan rewrite(SparkPlan stage) {
    if (SparkVersions.keepsLastStagesLayout(stage.conf())
        && !PlanTags.FEEDS_EXCHANGE.isOn(stage)
        && !isStreaming(stage)) {
      // Any later query may pick among the cached rows by their order.
      return StagePlanner.plan(
          stage,
          DownstreamNeeds.ofStage(stage)
              .and(DownstreamNeeds.Need.SAME_PARTITIONS, DownstreamNeeds.Need.TIE_ORDER),
          decisionLog());
    }
    return stage;
  }
}
