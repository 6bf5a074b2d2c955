package io.unskew;

import io.unskew.config.Settings;
import io.unskew.plan.AddKeySample;
import io.unskew.plan.MarkReliance;
import io.unskew.plan.PrepareStages;
import io.unskew.plan.SplitHotPartitions;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/**
 * The entry point named in {@code spark.sql.extensions}. Spark calls the hooks in this order, for
 * adaptive plans only:
 *
 * <ol>
 *   <li>{@link MarkReliance}, after the planner and before Spark deletes needless repartitions and
 *       sorts;
 *   <li>{@link PrepareStages}, once the exchanges are in place;
 *   <li>{@link SplitHotPartitions}, for each stage whose inputs have finished, after Spark's own
 *       coalescing and skew join;
 *   <li>{@link AddKeySample}, just before a stage is compiled.
 * </ol>
 */
public final class UnskewExtensions implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    Settings.register();
    extensions.injectQueryPostPlannerStrategyRule(MarkReliance::new);
    extensions.injectQueryStagePrepRule(PrepareStages::new);
    extensions.injectQueryStageOptimizerRule(SplitHotPartitions::new);
    extensions.injectColumnar(AddKeySample::asColumnarRule);
    return BoxedUnit.UNIT;
  }
}
