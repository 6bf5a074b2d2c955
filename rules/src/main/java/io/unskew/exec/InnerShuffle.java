package io.unskew.exec;

import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partition;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.ShuffledRowRDD;
import org.apache.spark.sql.execution.ShuffledRowRDDPartition;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.apache.spark.sql.execution.metric.SQLShuffleReadMetricsReporter;
import scala.collection.Iterator;

/**
 * A shuffle inside a query stage, which the scheduler runs as an ordinary parent stage. Rows go to
 * the partition that the writer names. Creating one runs no job.
 */
public final class InnerShuffle implements Serializable {
  /** Routes the rows of one map task. */
  public interface Writer extends Serializable {
    RoutedRows write(int piece, Iterator<InternalRow> rows);
  }

  /** Up to this many files a task cost less than the sorter that avoids them. */
  private static final int FEW_DESTINATIONS = 16;

  private final int columns;
  private final int destinations;
  private final ShuffledRowRDD batches;
  private final transient List<RetryGuard> guards;
  private final transient ShuffleDependency<Object, InternalRow, InternalRow> dependency;
  private final transient scala.collection.immutable.Map<String, SQLMetric> metrics;

  /** {@code metrics} come from {@link #newMetrics}. */
  @SuppressWarnings("unchecked") // The only dependency of a ShuffledRDD is its shuffle.
  public InnerShuffle(
      RDD<InternalRow> input,
      int columns,
      int destinations,
      scala.collection.immutable.Map<String, SQLMetric> metrics,
      Writer writer) {
    RDD<scala.Product2<Object, InternalRow>> pairs =
        Scala.mapPartitions(
            input,
            scala.Product2.class,
            (piece, rows) -> RowBatches.pack(writer.write((int) piece, rows), destinations));
    ShuffledRDD<Object, InternalRow, InternalRow> shuffled =
        new ShuffledRDD<>(
            pairs,
            new HashPartitioner(declaredPartitions(destinations)),
            Scala.classTag(Integer.class),
            Scala.classTag(InternalRow.class),
            Scala.classTag(InternalRow.class));
    shuffled.setSerializer(new UnsafeRowSerializer(0, metrics.apply("dataSize")));
    this.columns = columns;
    this.guards = GuardedRDD.passedBy(input);
    this.destinations = destinations;
    this.dependency =
        (ShuffleDependency<Object, InternalRow, InternalRow>) shuffled.dependencies().head();
    // Under push-based shuffle the stage would wait for a merge that ranges of map tasks cannot
    // read.
    dependency.setShuffleMergeAllowed(false);
    this.metrics = metrics;
    // Tasks that read single blocks carry this, so it has no list of partitions.
    this.batches =
        new ShuffledRowRDD(dependency, metrics, new ShufflePartitionSpec[] {block(0, 0)});
  }

  /** Keeps each piece of a plan as one block. */
  static InnerShuffle storing(
      SparkPlan plan, scala.collection.immutable.Map<String, SQLMetric> metrics) {
    return new InnerShuffle(
        plan.execute(),
        plan.output().size(),
        1,
        metrics,
        (piece, rows) -> RoutedRows.of(rows, row -> 0));
  }

  public static scala.collection.immutable.Map<String, SQLMetric> newMetrics(SparkContext context) {
    Map<String, SQLMetric> metrics =
        Scala.map(SQLShuffleReadMetricsReporter.createShuffleReadMetrics(context));
    metrics.put("dataSize", SQLMetrics.createSizeMetric(context, "data size", -1));
    return Scala.map(metrics);
  }

  /** What one map task wrote for one destination. */
  public static ShufflePartitionSpec block(int piece, int destination) {
    return new PartialReducerPartitionSpec(destination, piece, piece + 1, 0);
  }

  /** One partition for each destination. */
  public RDD<InternalRow> read() {
    return read(
        IntStream.range(0, destinations).mapToObj(i -> Plans.reducers(i, i + 1, 0)).toList(),
        BlockOrder.ARRIVAL);
  }

  public RDD<InternalRow> read(List<? extends ShufflePartitionSpec> specs, BlockOrder order) {
    ShufflePartitionSpec[] read = specs.toArray(ShufflePartitionSpec[]::new);
    RDD<InternalRow> packed =
        PieceRDD.anywhere(order.applyTo(new ShuffledRowRDD(dependency, metrics, read)));
    return GuardedRDD.read(unpack(columns).over(packed), guards, GuardedRDD.Role.READS_A_PIECE);
  }

  /**
   * Empty partitions that depend on this shuffle, for tasks that read whole hot partitions by
   * block.
   */
  RDD<InternalRow> readers(int count) {
    ShufflePartitionSpec[] nothing = new ShufflePartitionSpec[count];
    Arrays.fill(nothing, new PartialReducerPartitionSpec(0, 0, 0, 0));
    return GuardedRDD.read(
        new MapOrderRDD(new ShuffledRowRDD(dependency, metrics, nothing)),
        guards,
        GuardedRDD.Role.READS_A_PARTITION);
  }

  /** Reads one block from within a task whose RDD depends on this shuffle. */
  public Iterator<InternalRow> readBlock(int piece, int destination) {
    return readBlocks(piece, piece + 1, destination);
  }

  /** Reads the blocks of the pieces from start up to end, as they arrive. */
  public Iterator<InternalRow> readBlocks(int start, int end, int destination) {
    Partition blocks =
        new ShuffledRowRDDPartition(0, new PartialReducerPartitionSpec(destination, start, end, 0));
    return RowBatches.unpack(batches.compute(blocks, TaskContext.get()), columns);
  }

  private static PieceFunction unpack(int columns) {
    return (piece, batches) -> RowBatches.unpack(batches, columns);
  }

  /**
   * Up to a threshold of partitions, Spark writes a file for each and then joins them. Above it,
   * Spark sorts the records into one file, which for a few large batches is much faster.
   */
  private static int declaredPartitions(int destinations) {
    int threshold = SparkEnv.get().conf().getInt("spark.shuffle.sort.bypassMergeThreshold", 200);
    boolean isNear = destinations > FEW_DESTINATIONS && threshold < 1000;
    return isNear ? Math.max(destinations, threshold + 1) : destinations;
  }
}
