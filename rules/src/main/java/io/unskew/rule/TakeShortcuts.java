package io.unskew.rule;

import io.unskew.planner.ShortcutPlanner;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;

/** Runs the {@link ShortcutPlanner}, once the stage has its last shape. */
public final class TakeShortcuts extends GuardedRule {
  public TakeShortcuts(SparkSession session) {
    super(session);
  }

  @Override
  SparkPlan rewrite(SparkPlan plan) {
    return rewriteStage(plan, stage -> ShortcutPlanner.plan(stage, decisionLog()));
  }
}
