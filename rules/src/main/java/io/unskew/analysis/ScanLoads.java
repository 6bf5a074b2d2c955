package io.unskew.analysis;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.optional;

import io.unskew.compat.Plans;
import io.unskew.cost.Estimate;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkEnv;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.RangeExec;
import org.apache.spark.sql.execution.RowDataSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.columnar.CachedRDDBuilder;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.execution.datasources.FileScanRDD;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;
import org.apache.spark.storage.RDDBlockId;

/** What each task of a scan will read, as far as the driver can tell without a job. */
public final class ScanLoads {
  private static final double DECOMPRESSION = 4;

  /** For a source that does not know its size, such as JDBC. */
  private static final double GUESSED_ROWS = 100_000;

  private ScanLoads() {}

  /**
   * Empty if nothing is known.
   *
   * @param explosion the first explosion of the scan's rows
   */
  public static List<TaskLoad> of(SparkPlan source, Optional<SparkPlan> explosion) {
    SparkPlan scan = Plans.unstaged(source);
    if (scan instanceof FileSourceScanExec files) {
      return ofFiles(files, explosion);
    } else if (scan instanceof InMemoryTableScanExec cache) {
      return ofCache(cache.relation());
    } else if (scan instanceof RangeExec range) {
      return even(scan, range.numSlices(), range.numElements().doubleValue());
    } else if (scan instanceof RowDataSourceScanExec table) {
      return even(scan, table.rdd().getNumPartitions(), statedRows(scan));
    }
    return scan instanceof BatchScanExec table
        ? even(scan, table.inputPartitions().size(), statedRows(scan))
        : List.of();
  }

  private static double statedRows(SparkPlan scan) {
    return optional(scan.logicalLink())
        .map(link -> link.collectLeaves().head().stats().sizeInBytes().doubleValue())
        .filter(bytes -> bytes < scan.conf().defaultSizeInBytes())
        .map(bytes -> bytes / rowBytes(scan))
        .orElse(GUESSED_ROWS);
  }

  static double rowBytes(SparkPlan scan) {
    return Long.BYTES + scan.schema().defaultSize();
  }

  private static List<TaskLoad> even(SparkPlan scan, int tasks, double rows) {
    return Collections.nCopies(
        tasks, TaskLoad.of(rows, rows * rowBytes(scan), 0).times(1.0 / tasks));
  }

  private static List<TaskLoad> ofFiles(FileSourceScanExec scan, Optional<SparkPlan> explosion) {
    // The files depend on a subquery that has not run yet.
    if (Plans.hasExpression(scan, PlanExpression.class::isInstance)) {
      return List.of();
    }
    // A copy lists them, since a scan reports its files only once, and the query may not have
    // begun.
    FileScanRDD rows = (FileScanRDD) ((FileSourceScanExec) Plans.copy(scan, List.of())).inputRDD();
    List<FilePartition> tasks = list(rows.filePartitions());
    double storedRowBytes = Long.BYTES + scan.relation().dataSchema().defaultSize();
    return ParquetLoads.of(scan, tasks, explosion)
        .orElseGet(() ->
            tasks.stream()
                .map(task ->
                    DECOMPRESSION
                        * Arrays.stream(task.files()).mapToLong(file -> file.length()).sum())
                .map(bytes ->
                    TaskLoad.of(bytes / storedRowBytes, bytes / storedRowBytes * rowBytes(scan), 0))
                .toList());
  }

  private static List<TaskLoad> ofCache(InMemoryRelation relation) {
    CachedRDDBuilder cache = relation.cacheBuilder();
    if (!cache.isCachedColumnBuffersLoaded()) {
      return List.of();
    }
    RDD<?> blocks = cache.cachedColumnBuffers();
    double[] bytes =
        Estimate.each(
            blocks.getNumPartitions(),
            p ->
                optional(
                        SparkEnv.get()
                            .blockManager()
                            .master()
                            .getLocationsAndStatus(new RDDBlockId(blocks.id(), p), ""))
                    .map(block -> block.status().memSize() + block.status().diskSize())
                    .orElse(0L));
    double total = Math.max(1, Arrays.stream(bytes).sum());
    var totals = relation.computeStats();
    TaskLoad all =
        TaskLoad.of(
            optional(totals.rowCount()).map(Number::doubleValue).orElse(0.0),
            totals.sizeInBytes().doubleValue(),
            0);
    return Arrays.stream(bytes).mapToObj(size -> all.times(size / total)).toList();
  }
}
