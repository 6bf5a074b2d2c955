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
  /** What a task does with guarded rows. */
  enum Role {
    WRITES,
    READS_A_PIECE,
    READS_A_PARTITION
  }

  private final RDD<InternalRow> rows;
  private final List<RetryGuard> guards;
  private final Role role;

  private GuardedRDD(RDD<InternalRow> rows, List<RetryGuard> guards, Role role) {
    super(rows, Scala.classTag(InternalRow.class));
    this.rows = rows;
    this.guards = guards;
    this.role = role;
  }

  /** Takes a checksum of each partition, which must go on to an inner shuffle. */
  static RDD<InternalRow> verify(RDD<InternalRow> input, RowChecksum checksum) {
    RetryGuard guard = RetryGuard.registered(input.context());
    PieceFunction summed =
        (piece, rows) ->
            checksum.over(
                rows,
                sum ->
                    guard.add(
                        new RetryGuard.Report(TaskContext.get().stageId(), piece, sum, false)));
    return new GuardedRDD(summed.over(input), List.of(guard), Role.WRITES);
  }

  /** Rows of a shuffle whose map tasks passed these guards. */
  static RDD<InternalRow> read(RDD<InternalRow> shuffled, List<RetryGuard> guards, Role role) {
    return guards.isEmpty() ? shuffled : new GuardedRDD(shuffled, guards, role);
  }

  /** The guards that the rows have passed, in this stage or before. */
  static List<RetryGuard> passedBy(RDD<?> rdd) {
    return guardsIn(rdd, mark -> true);
  }

  /** The guards of the shuffles that the RDD's stage reads. */
  static List<RetryGuard> readIn(RDD<?> rdd) {
    return guardsIn(rdd, mark -> mark.role != Role.WRITES);
  }

  static Stream<RDD<?>> inStageOf(RDD<?> rdd) {
    return Stream.concat(Stream.of(rdd), list(rdd.getNarrowAncestors()).stream());
  }

  private static List<RetryGuard> guardsIn(RDD<?> rdd, Predicate<GuardedRDD> wanted) {
    return inStageOf(rdd)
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
    if (role != Role.WRITES) {
      guards.forEach(guard ->
          guard.add(
              new RetryGuard.Report(
                  task.stageId(), partition.index(), null, role == Role.READS_A_PARTITION)));
    }
    return rows.iterator(partition, task);
  }
}
