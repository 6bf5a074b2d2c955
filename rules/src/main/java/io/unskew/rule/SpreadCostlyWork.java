package io.unskew.rule;

import static io.unskew.compat.Scala.seq;

import io.unskew.config.Settings;
import io.unskew.planner.SpreadPlanner;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.Exchange;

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
    SparkPlan stage = plan instanceof Exchange ? plan.children().head() : plan;
    if (!Settings.of(plan.conf()).isOn(Settings.COMPUTE)
        || !plan.conf().adaptiveExecutionEnabled()
        || isStreaming(plan)
        || stage.exists(Exchange.class::isInstance)) {
      return plan;
    }
    SparkPlan spread = SpreadPlanner.plan(stage, decisionLog());
    return stage == plan ? spread : plan.withNewChildren(seq(List.of(spread)));
  }
}
