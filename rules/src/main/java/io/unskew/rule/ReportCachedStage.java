package io.unskew.rule;

import io.unskew.analysis.DownstreamNeeds;
import io.unskew.analysis.PlanTags;
import io.unskew.compat.SparkVersions;
import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.planner.StagePlanner;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Spark keeps the layout of a cached plan by skipping {@link SplitHotPartitions} for its last
 * stage. This rule records the skew that is left there, and changes nothing.
 */
public final class ReportCachedStage extends GuardedRule {
  public ReportCachedStage(SparkSession session) {
    super(session);
  }

  @Override
  SparkPlan rewrite(SparkPlan stage) {
    if (SparkVersions.keepsLastStagesLayout(stage.conf())
        && !PlanTags.FEEDS_EXCHANGE.isOn(stage)
        && !isStreaming(stage)) {
      // Spark 3.5 keeps the layout even when this is true.
      ConfigEntry<Object> mayChange = SQLConf.CAN_CHANGE_CACHED_PLAN_OUTPUT_PARTITIONING();
      String detail =
          (boolean) stage.conf().getConf(mayChange) ? "" : mayChange.key() + " is false";
      Refusal why = new Refusal(Reason.CACHED, detail);
      StagePlanner.plan(stage, DownstreamNeeds.ofStage(stage).objecting(why), decisionLog());
    }
    return stage;
  }
}
