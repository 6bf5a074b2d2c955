package io.unskew;

import io.unskew.compat.SparkVersions;
import io.unskew.config.Settings;
import io.unskew.report.ReportFunction;
import io.unskew.report.ui.UnskewTab;
import io.unskew.rule.AddKeySample;
import io.unskew.rule.PrepareStages;
import io.unskew.rule.SplitHotPartitions;
import io.unskew.rule.SplitLastStage;
import io.unskew.rule.SpreadCostlyWork;
import io.unskew.rule.TagRequestedLayout;
import io.unskew.rule.TagWhilePlanning;
import io.unskew.rule.TakeShortcuts;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Wires the rules. Spark calls them in this order:
 *
 * <ol>
 *   <li>{@link TagRequestedLayout}, after the planner and before Spark deletes needless
 *       repartitions and sorts;
 *   <li>{@link PrepareStages}, once the exchanges are in place;
 *   <li>{@link SplitHotPartitions}, for each stage whose inputs have finished, after Spark's own
 *       coalescing and skew join, or else {@link SplitLastStage};
 *   <li>{@link SpreadCostlyWork}, for each stage, and for a plan that has no exchange;
 *   <li>{@link TakeShortcuts}, likewise;
 *   <li>{@link AddKeySample}, just before a stage is compiled.
 * </ol>
 */
final class Hooks {
  private Hooks() {}

  static void inject(SparkSessionExtensions extensions) {
    Settings.register();
    if (SparkVersions.hasPostPlannerHook()) {
      extensions.injectQueryPostPlannerStrategyRule(TagRequestedLayout::new);
    } else {
      extensions.injectPlannerStrategy(TagWhilePlanning::new);
    }
    extensions.injectQueryStagePrepRule(PrepareStages::new);
    extensions.injectQueryStageOptimizerRule(SplitHotPartitions::new);
    extensions.injectQueryStageOptimizerRule(SplitLastStage::new);
    extensions.injectColumnar(session -> {
      // Spark has no hook for a new session, but builds the columnar rules with each.
      UnskewTab.attach(session.sparkContext());
      return new ColumnarRule() {
        @Override
        public Rule<SparkPlan> preColumnarTransitions() {
          return new SpreadCostlyWork(session);
        }

        @Override
        public Rule<SparkPlan> postColumnarTransitions() {
          return new AddKeySample(session);
        }
      };
    });
    extensions.injectColumnar(session ->
        new ColumnarRule() {
          @Override
          public Rule<SparkPlan> postColumnarTransitions() {
            return new TakeShortcuts(session);
          }
        });
    ReportFunction.inject(extensions);
  }
}
