package io.unskew.exec;

import io.unskew.compat.Scala;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.Dependency;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.ShuffledRowRDD;
import org.apache.spark.sql.execution.ShuffledRowRDDPartition;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.apache.spark.sql.execution.metric.SQLShuffleReadMetricsReporter;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * A shuffle inside a query stage, which the scheduler runs as an ordinary parent stage. Rows go to
 * the partition that the writer names. Creating one runs no job.
 */
public final class InnerShuffle implements Serializable {
  /** The rows of one map task, each with its destination. */
  public interface Writer extends Serializable {
    Iterator<Tuple2<Object, InternalRow>> write(int piece, Iterator<InternalRow> rows);
  }

  private final ShuffledRowRDD partitions;
  private final transient ShuffleDependency<Object, InternalRow, InternalRow> dependency;
  private final transient scala.collection.immutable.Map<String, SQLMetric> metrics;

  /** {@code metrics} come from {@link #newMetrics}. */
  public InnerShuffle(
      RDD<InternalRow> input,
      int columns,
      int destinations,
      scala.collection.immutable.Map<String, SQLMetric> metrics,
      Writer writer) {
    // Spark's own writers serialize a row before they ask for the next. Others may hold on to it.
    boolean copies = !keepsOrder();
    RDD<scala.Product2<Object, InternalRow>> pairs =
        PieceRDD.oneToOne(
            scala.Product2.class,
            input,
            (piece, open) -> {
              Iterator<Tuple2<Object, InternalRow>> rows = writer.write(piece, open.apply(0));
              return widen(copies ? rows.map(p -> new Tuple2<>(p._1(), p._2().copy())) : rows);
            });
    ShuffledRDD<Object, InternalRow, InternalRow> shuffled =
        new ShuffledRDD<>(
            pairs,
            new HashPartitioner(destinations),
            Scala.classTag(Integer.class),
            Scala.classTag(InternalRow.class),
            Scala.classTag(InternalRow.class));
    shuffled.setSerializer(new UnsafeRowSerializer(columns, metrics.apply("dataSize")));
    this.dependency = narrow(shuffled.dependencies().head());
    this.metrics = metrics;
    this.partitions = new ShuffledRowRDD(dependency, metrics);
  }

  public static scala.collection.immutable.Map<String, SQLMetric> newMetrics(SparkContext context) {
    Map<String, SQLMetric> metrics =
        Scala.map(SQLShuffleReadMetricsReporter.createShuffleReadMetrics(context));
    metrics.put("dataSize", SQLMetrics.createSizeMetric(context, "data size", -1));
    return Scala.map(metrics);
  }

  /** Whether one map task's rows for one destination are read back in the order written. */
  public static boolean keepsOrder() {
    return SparkEnv.get().shuffleManager() instanceof SortShuffleManager;
  }

  /** One partition for each destination. */
  public RDD<InternalRow> read() {
    return partitions;
  }

  public RDD<InternalRow> read(List<? extends ShufflePartitionSpec> specs) {
    return new ShuffledRowRDD(dependency, metrics, specs.toArray(ShufflePartitionSpec[]::new));
  }

  /** Reads one block from within a task whose RDD depends on this shuffle. */
  public Iterator<InternalRow> readBlock(int piece, int destination) {
    ShufflePartitionSpec block = new PartialReducerPartitionSpec(destination, piece, piece + 1, 0);
    return partitions.compute(new ShuffledRowRDDPartition(0, block), TaskContext.get());
  }

  @SuppressWarnings("unchecked") // Iterator is covariant in Scala.
  private static Iterator<scala.Product2<Object, InternalRow>> widen(
      Iterator<? extends scala.Product2<Object, ? extends InternalRow>> pairs) {
    return (Iterator<scala.Product2<Object, InternalRow>>) pairs;
  }

  @SuppressWarnings("unchecked") // It is the only dependency of a ShuffledRDD of these types.
  private static ShuffleDependency<Object, InternalRow, InternalRow> narrow(Dependency<?> only) {
    return (ShuffleDependency<Object, InternalRow, InternalRow>) only;
  }
}
