package io.unskew.exec.sample;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A sample of the rows that enter a shuffle, of bounded size however many map tasks there are.
 *
 * <p>A row of b bytes has an exponential priority of rate b, so it is under a threshold t with
 * probability 1 - exp(-b t). That lets the samples of tasks be merged exactly, and never misses a
 * huge row, such as the partial aggregate of a hot group.
 */
public final class KeySample {
  /** Enough to cut one hot key into about a hundred even ranges. */
  public static final int SIZE = 16_384;

  /** A sampled row, its map task, and the number of rows that it stands for. */
  public record Weighted(SampledRow row, int mapIndex, double weight) {}

  private record Entry(SampledRow row, int mapIndex, double taskThreshold) {}

  private final List<Entry> entries = new ArrayList<>();
  private final BitSet mapsSeen = new BitSet();
  private double threshold = Double.POSITIVE_INFINITY;
  private @Nullable ExactCounts counts;
  private @Nullable List<Weighted> rows;
  private @Nullable Map<Integer, KeyCount> keys;

  /** Adds a task's sample, unless another attempt of that task came first. */
  public synchronized void add(TaskSample task) {
    if (mapsSeen.get(task.mapIndex)) {
      return;
    }
    mapsSeen.set(task.mapIndex);
    counts = counts == null ? task.counts : counts.plus(task.counts);
    for (SampledRow row : task.rows) {
      if (row.priority() < threshold) {
        entries.add(new Entry(row, task.mapIndex, task.threshold));
      }
    }
    if (entries.size() > 3 * SIZE) {
      shrink();
    }
    rows = null;
    keys = null;
  }

  /** Empty unless every one of the shuffle's map tasks has reported. */
  public synchronized Optional<ExactCounts> counts(int mapTasks) {
    return Optional.ofNullable(counts).filter(unused -> mapsSeen.cardinality() == mapTasks);
  }

  /** The number of rows held now. */
  public synchronized int retainedRows() {
    return entries.size();
  }

  public synchronized List<Weighted> rows() {
    if (rows == null) {
      shrink();
      List<Weighted> weighted = new ArrayList<>(entries.size());
      for (Entry entry : entries) {
        double limit = Math.min(threshold, entry.taskThreshold());
        weighted.add(
            new Weighted(
                entry.row(), entry.mapIndex(), -1 / Math.expm1(-limit * entry.row().bytes())));
      }
      rows = weighted;
    }
    return rows;
  }

  /** Estimates for each sampled key, by its hash. */
  public synchronized Map<Integer, KeyCount> keys() {
    if (keys == null) {
      Map<Integer, KeyCount> counts = new HashMap<>(2 * SIZE);
      for (Weighted sampled : rows()) {
        counts.merge(sampled.row().keyHash(), KeyCount.of(sampled), KeyCount::plus);
      }
      counts.values().removeIf(count -> count.rows() <= 0);
      keys = counts;
    }
    return keys;
  }

  private void shrink() {
    double cut = TaskSample.keepLowest(entries, entry -> entry.row().priority(), SIZE);
    threshold = Math.min(threshold, cut);
  }
}
