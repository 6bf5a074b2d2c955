package io.unskew.rewrite;

import io.unskew.cost.OperatorCosts;
import java.util.List;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;

/**
 * A sort within partitions, or a limit per window group. The parallel plan leaves both out: each
 * step sorts what it needs, and the window applies the limit.
 */
public final class OmittedSortRewrite extends OperatorRewrite {

  public OmittedSortRewrite(SparkPlan node, OperatorRewrite child) {
    super(node, child.estimate().plusPerRow(OperatorCosts.SORT, 0), List.of(child));
  }

  public static boolean matches(SparkPlan node) {
    return (node instanceof SortExec sort && !sort.global())
        || node instanceof WindowGroupLimitExec;
  }

  @Override
  public Pieces build(RewriteContext context, int[] wanted) {
    Pieces input = child().build(context, wanted);
    return node() instanceof SortExec
        ? input.with(input.plan()).within(input.largestBytes())
        : input;
  }
}
