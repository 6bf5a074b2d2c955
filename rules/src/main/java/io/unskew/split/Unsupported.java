package io.unskew.split;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.stats.Load;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.PythonFuncExpression;
import org.apache.spark.sql.execution.SparkPlan;

/** An operator that is not understood. It is estimated, so that its skew is still reported. */
public final class Unsupported extends Step {
  private static final double NANOS_PER_ROW = 200;

  public Unsupported(SparkPlan node, List<Step> children, int partitions) {
    super(node, estimate(children, partitions));
  }

  private static Load estimate(List<Step> children, int partitions) {
    Load load = Load.ofShuffle(new long[partitions], 0, 0, Map.of());
    for (Step child : children) {
      Load more = child.load().plusPerRow(NANOS_PER_ROW, NANOS_PER_ROW);
      load = load.plus(p -> more.stockNanos()[p], p -> more.splitNanos()[p]);
    }
    return load;
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    List<String> functions =
        Exprs.collect(list(node().expressions()), PythonFuncExpression.class).stream()
            .map(PythonFuncExpression::name)
            .toList();
    if (!functions.isEmpty()) {
      String names = String.join(", ", functions);
      throw new Declined(Reason.UNSUPPORTED_FUNCTION, names + " in " + node().nodeName());
    }
    throw new Declined(Reason.UNSUPPORTED_OPERATOR, node().nodeName());
  }
}
