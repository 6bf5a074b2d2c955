package io.unskew.analysis;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Scala;
import io.unskew.exec.sample.KeySample;
import io.unskew.exec.sample.KeySampleExec;
import io.unskew.exec.sample.SampledRow;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.spark.RangePartitioner$;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import scala.Tuple2;
import scala.collection.mutable.ArrayBuffer;
import scala.math.Ordering$;

/**
 * Guesses the partitions that a shuffle by range has given to the sampled rows. Spark does not show
 * its bounds, so they are worked out again from this sample. A wrong guess only costs speed.
 */
final class RangeGuess {
  private final KeySampleExec sampler;
  private final long[] blockBytes;
  private final Comparator<InternalRow> order;
  private final InternalRow[] bounds;
  private final TreeMap<InternalRow, Integer> heavy;

  RangeGuess(RangePartitioning ranges, KeySampleExec sampler, long[] blockBytes) {
    this.sampler = sampler;
    this.blockBytes = blockBytes;
    this.order = Exprs.orderingOfColumns(RowOrder.copyOf(list(ranges.ordering())), 0);
    this.heavy = new TreeMap<>(order);
    List<KeySample.Weighted> sample = sampler.sample().rows();
    ArrayBuffer<Tuple2<InternalRow, Object>> points = new ArrayBuffer<>();
    for (KeySample.Weighted row : sample) {
      sampler
          .values(row.row())
          .ifPresent(values -> points.$plus$eq(new Tuple2<>(values, (float) row.weight())));
    }
    int wanted = ranges.numPartitions();
    this.bounds =
        (InternalRow[])
            RangePartitioner$.MODULE$.determineBounds(
                points,
                wanted,
                Ordering$.MODULE$.comparatorToOrdering(order),
                Scala.classTag(InternalRow.class));

    double rows = sample.stream().mapToDouble(KeySample.Weighted::weight).sum();
    double sparksSample = (double) sampler.conf().rangeExchangeSampleSizePerPartition() * wanted;
    // Three standard errors of the two samples, in partitions.
    int reach =
        (int)
            Math.round(
                1.5
                    * wanted
                    * Math.sqrt(
                        Math.max(0, 1 / sparksSample - 1 / rows)
                            + Math.max(0, 1.0 / sample.size() - 1 / rows)));
    sampler.sample().keys().values().stream()
        .filter(count -> count.isCertain() && count.rows() > 2 * rows / wanted)
        .sorted(Comparator.comparingDouble(count -> -count.rows()))
        .flatMap(count -> sampler.values(count.example()).stream())
        .forEach(value -> place(value, reach));
  }

  /** A heavy value is in the largest partition near its place in the order. */
  private void place(InternalRow value, int reach) {
    int first =
        Optional.ofNullable(heavy.lowerEntry(value)).map(before -> before.getValue() + 1).orElse(0);
    int end =
        Optional.ofNullable(heavy.higherEntry(value))
            .map(Map.Entry::getValue)
            .orElse(blockBytes.length);
    int near = byBounds(value);
    IntStream.range(Math.max(first, near - reach), Math.min(end, near + reach + 1))
        .boxed()
        .max(Comparator.comparingLong(p -> blockBytes[p]))
        .ifPresent(p -> heavy.put(value, p));
  }

  private int byBounds(InternalRow value) {
    int index = Arrays.binarySearch(bounds, value, order);
    return Math.min(index < 0 ? -index - 1 : index, blockBytes.length - 1);
  }

  /** Empty if the row's values were too large to keep. */
  Optional<Integer> partitionOf(SampledRow row) {
    return sampler.values(row).map(value -> heavy.getOrDefault(value, byBounds(value)));
  }
}
