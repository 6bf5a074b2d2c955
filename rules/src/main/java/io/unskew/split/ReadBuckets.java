package io.unskew.split;

import io.unskew.compat.Plans;
import io.unskew.exec.PickPiecesExec;
import io.unskew.exec.PieceRDD;
import io.unskew.stats.Load;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;

/** Reads the buckets of a table that belong with the hot partitions of a shuffle, each whole. */
public final class ReadBuckets extends Step {
  /** A generous guess at how much larger rows are than their files. */
  private static final double DECOMPRESSION = 4;

  public ReadBuckets(FileSourceScanExec scan) {
    super(scan, estimate(scan));
  }

  private static Load estimate(FileSourceScanExec scan) {
    long[] even = new long[scan.outputPartitioning().numPartitions()];
    Arrays.fill(even, 1);
    double bytes = DECOMPRESSION * scan.relation().sizeInBytes();
    double rows = bytes / Math.max(8, scan.relation().schema().defaultSize());
    return Load.ofShuffle(even, rows, bytes, Map.of());
  }

  @Override
  public boolean canDivide() {
    return false;
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    SparkPlan scan = Plans.copy(node(), List.of());
    List<PieceRDD.Source> buckets =
        Arrays.stream(split.each(split::partition))
            .mapToObj(bucket -> new PieceRDD.Source(0, bucket))
            .toList();
    return new Spread(
        new PickPiecesExec(Plans.output(scan), List.of(scan), buckets), split.whole());
  }
}
