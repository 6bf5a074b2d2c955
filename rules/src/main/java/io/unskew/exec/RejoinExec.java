package io.unskew.exec;

import io.unskew.compat.PlanNode;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;

/**
 * Spark's own tasks, of which those that a {@link SpreadExec} took read their finished rows instead
 * of computing them. The first child is Spark's plan, and the second the same plan over the pieces.
 */
public final class RejoinExec extends PlanNode {
  private final transient int[] pieces;
  private final transient scala.collection.immutable.Map<String, SQLMetric> metrics;

  public RejoinExec(int[] pieces, List<SparkPlan> children) {
    super(
        "tasks=" + Arrays.stream(pieces).filter(count -> count > 0).count(),
        Plans.output(children.get(0)),
        children);
    this.pieces = pieces;
    this.metrics = InnerShuffle.newMetrics(sparkContext());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    RDD<InternalRow> own = child().execute();
    if (Plans.executionId(sparkContext()) < 0) {
      // The plan becomes an RDD, whose user may take only its first rows.
      return own;
    }
    InnerShuffle shuffle = InnerShuffle.storing(children().last(), metrics);
    int[] ends = Arrays.copyOf(pieces, own.getNumPartitions());
    Arrays.parallelPrefix(ends, Integer::sum);
    return PieceRDD.zip(own, shuffle.readers(ends.length), read(shuffle, ends));
  }

  private static PieceRDD.Body read(InnerShuffle shuffle, int[] ends) {
    return (task, open) -> {
      int start = task == 0 ? 0 : ends[task - 1];
      // The empty source tells the guard of retries that this task has read the pieces.
      return start == ends[task]
          ? open.apply(0)
          : Scala.chain(
              1 + ends[task] - start,
              i -> i == 0 ? open.apply(1) : shuffle.readBlock(start + i - 1, 0));
    };
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return metrics;
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new RejoinExec(pieces, children);
  }
}
