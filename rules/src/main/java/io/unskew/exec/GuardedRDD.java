package io.unskew.exec;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Scala;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.Iterator;

/**
 * Marks where rows pass a {@link RetryGuard}, so that lineage shows which stages depend on which.
 */
final class GuardedRDD extends RDD<InternalRow> {
  private final RDD<InternalRow> rows;
  private final List<RetryGuard> guards;
  private final boolean isRead;

  private GuardedRDD(RDD<InternalRow> rows, List<RetryGuard> guards, boolean isRead) {
    super(rows, Scala.classTag(InternalRow.class));
    this.rows = rows;
    this.guards = guards;
    this.isRead = isRead;
  }

  /** Takes a checksum of each partition, which must go on to an inner shuffle. */
  static RDD<InternalRow> verify(RDD<InternalRow> input, RowChecksum checksum) {
    RetryGuard guard = RetryGuard.registered(input.context());
    PieceFunction summed =
        (piece, rows) ->
            checksum.over(
                rows,
                sum -> guard.add(new RetryGuard.Report(TaskContext.get().stageId(), piece, sum)));
    return new GuardedRDD(summed.over(input), List.of(guard), false);
  }

  /** Rows of a shuffle whose map tasks passed these guards. */
  static RDD<InternalRow> read(RDD<InternalRow> shuffled, List<RetryGuard> guards) {
    return guards.isEmpty() ? shuffled : new GuardedRDD(shuffled, guards, true);
  }

  /** The guards that the rows have passed, in this stage or before. */
  static List<RetryGuard> passedBy(RDD<?> rdd) {
    return guardsIn(rdd, mark -> true);
  }

  /** The guards of the shuffles that the RDD's stage reads. */
  static List<RetryGuard> readIn(RDD<?> rdd) {
    return guardsIn(rdd, mark -> mark.isRead);
  }

  private static List<RetryGuard> guardsIn(RDD<?> rdd, Predicate<GuardedRDD> wanted) {
    return Stream.<RDD<?>>concat(Stream.of(rdd), list(rdd.getNarrowAncestors()).stream())
        .filter(GuardedRDD.class::isInstance)
        .map(GuardedRDD.class::cast)
        .filter(wanted)
        .flatMap(mark -> mark.guards.stream())
        .distinct()
        .toList();
  }

  @Override
  public Partition[] getPartitions() {
    return rows.partitions();
  }

  @Override
  public Iterator<InternalRow> compute(Partition partition, TaskContext task) {
    if (isRead) {
      guards.forEach(
          guard -> guard.add(new RetryGuard.Report(task.stageId(), partition.index(), null)));
    }
    return rows.iterator(partition, task);
  }
}
