package io.unskew.rewrite;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Plans;
import io.unskew.cost.OperatorCosts;
import java.util.List;
import org.apache.spark.sql.execution.SortExec;

/**
 * An ORDER BY over a single partition, for which Spark plans no exchange. The pieces are gathered
 * and sorted in one task, as they were; what is gained is all that runs below.
 */
public final class GatheredSortRewrite extends OperatorRewrite {

  private final SortExec sort;

  public GatheredSortRewrite(SortExec sort, OperatorRewrite child) {
    super(
        sort,
        child.estimate().plusPerRow(OperatorCosts.SORT_IN_ONE_TASK, OperatorCosts.SORT_IN_ONE_TASK),
        List.of(child));
    this.sort = sort;
  }

  @Override
  public Pieces build(RewriteContext context, int[] wanted) {

    Pieces input = child().build(context, wanted);
    Pieces whole = input.isWhole() ? input : input.regroup(context, List.of(), context.whole());
    return whole
        .with(Plans.sorted(list(sort.sortOrder()), whole.plan()))
        .costing(0, context.largestOfHot(estimate().rows()) * OperatorCosts.SORT_IN_ONE_TASK);
  }
}
