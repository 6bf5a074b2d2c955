package io.unskew.rewrite;

import io.unskew.compat.Plans;
import io.unskew.cost.Estimate;
import io.unskew.exec.PieceRDD;
import io.unskew.exec.PiecesExec;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;

/** Reads the buckets of a table that belong with the hot partitions of a shuffle, each whole. */
public final class BucketReadRewrite extends OperatorRewrite {
  /** A generous guess at how much larger rows are than their files. */
  private static final double DECOMPRESSION = 4;

  public BucketReadRewrite(FileSourceScanExec scan) {
    super(scan, estimate(scan), List.of());
  }

  private static Estimate estimate(FileSourceScanExec scan) {
    long[] even = new long[scan.outputPartitioning().numPartitions()];
    Arrays.fill(even, 1);
    double bytes = DECOMPRESSION * scan.relation().sizeInBytes();
    double rows = bytes / Math.max(8, scan.relation().schema().defaultSize());
    return Estimate.ofShuffle(even, rows, bytes, Map.of());
  }

  @Override
  public boolean canDivide() {
    return false;
  }

  @Override
  public Pieces build(RewriteContext context, int[] wanted) {
    SparkPlan scan = Plans.copy(node(), List.of());
    List<PieceRDD.Source> buckets =
        Arrays.stream(context.each(context::partition))
            .mapToObj(bucket -> new PieceRDD.Source(0, bucket))
            .toList();
    return new Pieces(PiecesExec.pick(Plans.output(scan), List.of(scan), buckets), context.whole());
  }
}
