package io.unskew.rewrite.write;

import io.unskew.analysis.RowOrder;
import io.unskew.cost.OperatorCosts;
import io.unskew.rewrite.OperatorRewrite;
import io.unskew.rewrite.Pieces;
import io.unskew.rewrite.RewriteContext;
import java.util.List;
import org.apache.spark.sql.execution.SortExec;

/**
 * An ORDER BY whose shuffle by range has left a hot value in one partition. Its rows all tie, so
 * they need no sort.
 */
public final class OrderByRewrite extends OperatorRewrite {
  private final HotValueRead read;

  public OrderByRewrite(SortExec sort, HotValueRead read) {
    super(sort, read.estimate().plusPerRow(OperatorCosts.SORT_IN_ONE_TASK, 0), List.of(read));
    this.read = read;
  }

  @Override
  public Pieces build(RewriteContext context, int[] wanted) {
    return read.sortedAroundTies(context, read.build(context, wanted), RowOrder.of(node()));
  }
}
