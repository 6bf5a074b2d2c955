package io.unskew.testing;

import io.unskew.compat.Frames;
import io.unskew.cost.Estimate;
import io.unskew.rewrite.OperatorRewrite;
import io.unskew.rewrite.Pieces;
import io.unskew.rewrite.RewriteContext;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;

/** Plans and expressions of queries that never run, for tests of checks and estimates. */
public final class Planned {
  private Planned() {}

  /** The topmost operator of a type, before Spark adds exchanges. */
  public static <T> T operator(Class<T> type, String sql) {
    return type.cast(
        Sessions.plain().sql(sql).queryExecution().sparkPlan().find(type::isInstance).get());
  }

  /** The function of a window over the test table. */
  public static Expression function(String call) {
    return Frames.function(
        Frames.windowsOf(
                operator(WindowExec.class, "SELECT " + call + " OVER (ORDER BY id) FROM facts"))
            .get(0));
  }

  /** An input of one partition, which is one key with this many rows. */
  public static OperatorRewrite hotInput(SparkPlan node, double rows) {
    double[] each = {rows};
    Estimate estimate =
        new Estimate(
            each,
            each,
            Map.of(0, new Estimate.Key(rows, true, false)),
            new double[1],
            new double[1]);
    return new OperatorRewrite(node, estimate, List.of()) {
      @Override
      public Pieces build(RewriteContext context, int[] wanted) {
        throw new AssertionError("Nothing is to be built");
      }
    };
  }
}
