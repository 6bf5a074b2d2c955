package io.unskew.analysis;

import static io.unskew.compat.Scala.list;

import io.unskew.exec.sample.KeySample;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.MetadataFetchFailedException;

/** Cuts a shuffle partition into ranges of map tasks with about equal shares of it. */
public final class MapRanges {
  /** A range with less than this share of the wanted size stays with its neighbour. */
  private static final double SMALL = 0.2;

  /**
   * Sizes are rounded to within a tenth, which would otherwise give more ranges than were wanted.
   */
  private static final double ROUNDING = 1.1;

  private static final int MIN_SAMPLED_ROWS = 64;

  /** The map tasks from start up to end, and their share of the partition. */
  public record Range(int start, int end, double share) {}

  private MapRanges() {}

  public static List<Range> of(ShuffleInput input, int partition, int wanted) {
    return cut(
        sampledSizes(input, partition).orElseGet(() -> reportedSizes(input, partition)), wanted);
  }

  static List<Range> cut(double[] sizes, int wanted) {
    double total = Arrays.stream(sizes).sum();
    double target = ROUNDING * total / wanted;
    List<Range> ranges = new ArrayList<>();
    int start = 0;
    double filled = 0;
    double rest = total;
    for (int map = 0; map < sizes.length; map++) {
      if (filled + sizes[map] / 2 > target && Math.min(filled, rest) > SMALL * target) {
        ranges.add(new Range(start, map, filled / total));
        start = map;
        filled = 0;
      }
      filled += sizes[map];
      rest -= sizes[map];
    }
    ranges.add(new Range(start, sizes.length, total == 0 ? 1 : filled / total));
    return ranges;
  }

  /**
   * With many partitions a map task reports only the average of its blocks, but the sample knows
   * each row's task.
   */
  private static Optional<double[]> sampledSizes(ShuffleInput input, int partition) {
    if (input.partitions()
        <= SparkEnv.get().conf().getInt("spark.shuffle.minNumPartitionsToHighlyCompress", 2000)) {
      return Optional.empty();
    }
    List<KeySample.Weighted> rows =
        input.sampler().stream()
            .flatMap(sampler -> sampler.sample().rows().stream())
            .filter(row ->
                row.mapIndex() < input.mapTasks()
                    && input.partitionOf(row.row()).orElse(-1) == partition)
            .toList();
    double[] sizes = new double[input.mapTasks()];
    rows.forEach(row -> sizes[row.mapIndex()] += row.weight() * row.row().bytes());
    return Optional.of(sizes).filter(unused -> rows.size() >= MIN_SAMPLED_ROWS);
  }

  private static double[] reportedSizes(ShuffleInput input, int partition) {
    double[] sizes = new double[input.mapTasks()];
    try {
      var hosts =
          SparkEnv.get()
              .mapOutputTracker()
              .getMapSizesByExecutorId(
                  input.stage().mapStats().get().shuffleId(),
                  0,
                  sizes.length,
                  partition,
                  partition + 1);
      while (hosts.hasNext()) {
        list(hosts.next()._2()).forEach(block -> sizes[(int) block._3()] = (long) block._2());
      }
    } catch (Exception failure) {
      // Spark throws this checked exception without declaring it.
      if (!(failure instanceof MetadataFetchFailedException)) {
        throw failure;
      }
      // An executor was lost, and its map tasks will run again.
      Arrays.fill(sizes, 1);
    }
    return sizes;
  }
}
