package io.unskew.rule;

import io.unskew.config.Settings;
import io.unskew.planner.SpreadPlanner;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Runs the {@link SpreadPlanner}. It is a columnar rule since those also get a plan that has no
 * exchange, and so no stages.
 */
public final class SpreadCostlyWork extends GuardedRule {
  public SpreadCostlyWork(SparkSession session) {
    super(session);
  }

  @Override
  SparkPlan rewrite(SparkPlan plan) {
    return Settings.of(plan.conf()).isOn(Settings.COMPUTE)
        ? rewriteStage(plan, stage -> SpreadPlanner.plan(stage, decisionLog()))
        : plan;
  }
}
