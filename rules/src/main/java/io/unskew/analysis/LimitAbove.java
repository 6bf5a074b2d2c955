package io.unskew.analysis;

import io.unskew.compat.Aggregates;
import org.apache.spark.sql.execution.BaseLimitExec;
import org.apache.spark.sql.execution.CollectLimitExec;
import org.apache.spark.sql.execution.CollectTailExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;

/**
 * How a limit above a node lets Spark leave work undone.
 *
 * @param stopsEarly a task ends once it has returned enough rows
 * @param skipsTasks Spark runs a few tasks at a time, until it has enough rows
 * @param asksDirectly it does so by calling the node's {@code executeTake}
 */
public record LimitAbove(boolean stopsEarly, boolean skipsTasks, boolean asksDirectly) {
  static final LimitAbove NONE = new LimitAbove(false, false, false);

  LimitAbove below(SparkPlan node) {
    if (node instanceof CollectLimitExec collect && collect.limit() >= 0) {
      return new LimitAbove(true, true, true);
    }
    boolean readsAllFirst =
        node instanceof SortExec
            || node instanceof TakeOrderedAndProjectExec
            || Aggregates.isKnown(node);
    return new LimitAbove(
        (stopsEarly && !readsAllFirst)
            || (node instanceof BaseLimitExec limit && limit.limit() >= 0),
        skipsTasks || node instanceof CollectTailExec,
        false);
  }
}
