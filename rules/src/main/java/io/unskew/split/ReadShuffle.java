package io.unskew.split;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.optional;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.decision.Technique;
import io.unskew.exec.BlockOrder;
import io.unskew.exec.HotReadExec;
import io.unskew.exec.MapPiecesExec;
import io.unskew.exec.PieceFunction;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ShufflePartitionsUtil;
import scala.collection.Iterator;

/**
 * Divides a hot partition where it is read. Ranges of map tasks cost nothing. A block that one map
 * task wrote cannot be read in part, so several tasks read all of it and each keeps the rows whose
 * hash is its own. Where the order of the rows must be kept, each keeps a run of them instead.
 */
public final class ReadShuffle extends Step {
  /** Each slice reads the whole block, so more than this only pays if the block is small. */
  private static final int MAX_SLICES = 8;

  private static final int MAX_SLICES_OF_SMALL_BLOCK = 32;
  private static final double SMALL_BLOCK_NANOS = 20e6;

  /** One of the tasks that read a block of about {@code rows} rows. */
  private record Slice(int index, int of, long rows) implements Serializable {}

  private record Block(ShufflePartitionSpec spec, double share) {}

  private final ShuffleInput input;

  public ReadShuffle(ShuffleInput input) {
    super(input.read(), input.load());
    this.input = input;
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    List<ShufflePartitionSpec> specs = new ArrayList<>();
    List<Slice> slices = new ArrayList<>();
    int[] counts = new int[split.hotCount()];
    double largestBytes = 0;
    boolean isOrdered = split.ties().isKept(node());
    List<Attribute> hashed = hashedColumns(split);
    for (int hot = 0; hot < counts.length; hot++) {
      int partition = split.partition(hot);
      List<Block> blocks = blocks(partition, wanted[hot]);
      for (Block block : blocks) {
        int sliceCount =
            hashed.isEmpty() ? 1 : slicesOf(split, partition, block.share(), wanted[hot]);
        for (int i = 0; i < sliceCount; i++) {
          specs.add(isOrdered ? asMapRange(block.spec()) : block.spec());
          slices.add(
              new Slice(i, sliceCount, Math.round(load().rows()[partition] * block.share())));
        }
        counts[hot] += sliceCount;
      }
      largestBytes = Math.max(largestBytes, input.mostBytes(partition, partition + 1));
      if (blocks.size() > 1) {
        split.used(Technique.MAP_RANGES, counts);
      }
    }
    SparkPlan plan =
        new HotReadExec(input.stage(), specs, isOrdered ? BlockOrder.MAP_TASK : BlockOrder.ARRIVAL);
    boolean isSliced = slices.stream().anyMatch(slice -> slice.of() > 1);
    if (isSliced && isOrdered) {
      split.used(Technique.ROW_RANGES, counts);
      plan =
          new MapPiecesExec("keep rows by position", Plans.output(plan), keepOwnRun(slices), plan);
    } else if (isSliced) {
      split.used(Technique.ROW_HASH, counts);
      PieceFunction keep = keepOwnSlice(slices, hashed, Plans.output(plan));
      plan = new MapPiecesExec("keep rows by hash", Plans.output(plan), keep, plan);
    }
    return new Spread(plan, counts).within(largestBytes);
  }

  private ShufflePartitionSpec asMapRange(ShufflePartitionSpec spec) {
    return spec instanceof CoalescedPartitionSpec whole
        ? new PartialReducerPartitionSpec(whole.startReducerIndex(), 0, input.mapTasks(), 0)
        : spec;
  }

  private List<Block> blocks(int partition, int wanted) {
    long bytes = input.blockBytes(partition);
    List<Block> whole = List.of(new Block(Plans.reducers(partition, partition + 1, bytes), 1));
    if (wanted == 1 || bytes == 0) {
      return whole;
    }
    int shuffleId = input.stage().mapStats().get().shuffleId();
    // Sizes are rounded to within a tenth, which would otherwise give more ranges than were wanted.
    long target = (long) Math.ceil(1.1 * bytes / wanted);
    // Spark merges a range with its neighbour if it is under this share of the target.
    double smallShare = 0.2;
    return optional(
            ShufflePartitionsUtil.createSkewPartitionSpecs(
                shuffleId, partition, target, smallShare))
        .map(
            specs ->
                list(specs).stream()
                    .map(spec -> new Block(spec, (double) spec.dataSize() / bytes))
                    .toList())
        .orElse(whole);
  }

  private int slicesOf(Split split, int partition, double share, int wanted) {
    // Slices add work, so they serve only to fill idle slots.
    double useful = share * (split.isForced() ? wanted : Math.min(wanted, split.slots()));
    if (useful < (share > 0.9 ? 1.5 : 3)) {
      return 1;
    }
    boolean isSmall = load().stockNanos()[partition] * share < SMALL_BLOCK_NANOS;
    return (int) Math.min(Math.round(useful), isSmall ? MAX_SLICES_OF_SMALL_BLOCK : MAX_SLICES);
  }

  /** The columns that a repeated map task would write again, byte for byte. */
  private List<Attribute> hashedColumns(Split split) {
    return input.isCombined() ? List.of() : split.repeatability(node()).stableColumns();
  }

  private static PieceFunction keepOwnSlice(
      List<Slice> slices, List<Attribute> hashed, List<Attribute> all) {
    return (piece, rows) -> {
      Slice slice = slices.get(piece);
      if (slice.of() == 1) {
        return rows;
      }
      UnsafeProjection part = hashed.size() == all.size() ? null : Exprs.projection(hashed, all);
      return rows.filter(
          row -> {
            UnsafeRow content = part == null ? (UnsafeRow) row : part.apply(row);
            // Scales the hash to a slice without a division, which would cost as much again.
            long scaled = Integer.toUnsignedLong(content.hashCode()) * slice.of();
            return (scaled >>> Integer.SIZE) == slice.index();
          });
    };
  }

  /** The last slice takes all remaining rows, so the estimate of their number can be wrong. */
  private static PieceFunction keepOwnRun(List<Slice> slices) {
    return (piece, rows) -> {
      Slice slice = slices.get(piece);
      int length =
          (int) Math.min(Math.max(1, slice.rows() / slice.of()), Integer.MAX_VALUE / slice.of());
      Iterator<InternalRow> rest = rows.drop(slice.index() * length);
      return slice.index() == slice.of() - 1 ? rest : rest.take(length);
    };
  }
}
