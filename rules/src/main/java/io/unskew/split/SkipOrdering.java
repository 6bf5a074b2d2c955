package io.unskew.split;

import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;

/**
 * A sort within partitions, or a limit per window group. The parallel plan leaves both out: each
 * step sorts what it needs, and the window applies the limit.
 */
public final class SkipOrdering extends Step {
  private static final double NANOS_PER_ROW = 100;

  private final Step child;

  public SkipOrdering(SparkPlan node, Step child) {
    super(node, child.load().plusPerRow(NANOS_PER_ROW, 0));
    this.child = child;
  }

  public static boolean matches(SparkPlan node) {
    return (node instanceof SortExec sort && !sort.global())
        || node instanceof WindowGroupLimitExec;
  }

  @Override
  public boolean canDivide() {
    return child.canDivide();
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    Spread input = child.split(split, wanted);
    return node() instanceof SortExec
        ? input.with(input.plan()).within(input.largestBytes())
        : input;
  }
}
