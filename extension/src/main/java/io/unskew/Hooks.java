package io.unskew;

import io.unskew.compat.SparkVersions;
import io.unskew.config.Settings;
import io.unskew.plan.AddKeySample;
import io.unskew.plan.MarkReliance;
import io.unskew.plan.MarkWhilePlanning;
import io.unskew.plan.PrepareStages;
import io.unskew.plan.ReportCachedStage;
import io.unskew.plan.SplitHotPartitions;
import io.unskew.report.ReportFunction;
import io.unskew.ui.Observers;
import org.apache.spark.sql.SparkSessionExtensions;

/**
 * Wires the rules. Spark calls them in this order, for adaptive plans only:
 *
 * <ol>
 *   <li>{@link MarkReliance}, after the planner and before Spark deletes needless repartitions and
 *       sorts;
 *   <li>{@link PrepareStages}, once the exchanges are in place;
 *   <li>{@link SplitHotPartitions}, for each stage whose inputs have finished, after Spark's own
 *       coalescing and skew join, or else {@link ReportCachedStage};
 *   <li>{@link AddKeySample}, just before a stage is compiled.
 * </ol>
 */
final class Hooks {
  private Hooks() {}

  static void inject(SparkSessionExtensions extensions) {
    Settings.register();
    if (SparkVersions.hasPostPlannerHook()) {
      extensions.injectQueryPostPlannerStrategyRule(MarkReliance::new);
    } else {
      extensions.injectPlannerStrategy(MarkWhilePlanning::new);
    }
    extensions.injectQueryStagePrepRule(PrepareStages::new);
    extensions.injectQueryStageOptimizerRule(SplitHotPartitions::new);
    extensions.injectQueryStageOptimizerRule(ReportCachedStage::new);
    extensions.injectColumnar(
        session -> {
          // Spark has no hook for a new session, but builds the columnar rules with each.
          Observers.attach(session.sparkContext());
          return AddKeySample.asColumnarRule(session);
        });
    ReportFunction.inject(extensions);
  }
}
