package io.unskew.exec;

import io.unskew.compat.Scala;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.ShuffledRowRDDPartition;
import scala.collection.Iterator;

/**
 * Reads a shuffle's blocks in the order of their map tasks. Spark's own reader returns them as they
 * arrive. Each partition of the parent must be a range of map tasks.
 */
final class MapOrderRDD extends RDD<InternalRow> {
  private final RDD<InternalRow> shuffled;

  MapOrderRDD(RDD<InternalRow> shuffled) {
    super(shuffled, Scala.classTag(InternalRow.class));
    this.shuffled = shuffled;
  }

  @Override
  public Partition[] getPartitions() {
    return shuffled.partitions();
  }

  @Override
  public Iterator<InternalRow> compute(Partition partition, TaskContext task) {
    var range = (PartialReducerPartitionSpec) ((ShuffledRowRDDPartition) partition).spec();
    return Scala.chain(
        range.endMapIndex() - range.startMapIndex(),
        i -> {
          ShufflePartitionSpec block =
              InnerShuffle.block(range.startMapIndex() + i, range.reducerIndex());
          return shuffled.compute(new ShuffledRowRDDPartition(partition.index(), block), task);
        });
  }
}
