package io.unskew.exec.aggregate;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A small summary of counted values that brackets the value at any rank, with certainty.
 *
 * <p>It keeps two copies of the data. To shrink them, runs of neighbouring values are replaced by
 * their smallest in one copy and by their largest in the other. No value ever rises in the first or
 * falls in the second, so the true value at a rank lies between theirs. Spark's quantile sketch
 * takes no counts, and boxes every sample.
 */
final class RankSketch {
  /** Each shrinking widens a bracket by about one part in this many. */
  private static final int POINTS = 4096;

  private static final int MAX_POINTS = 64 * POINTS;

  private WeightedKeys lows;
  private WeightedKeys highs;

  RankSketch() {
    this(new WeightedKeys(0), new WeightedKeys(0));
  }

  private RankSketch(WeightedKeys lows, WeightedKeys highs) {
    this.lows = lows;
    this.highs = highs;
  }

  /** A summary that has every value, and shares them. */
  static RankSketch exact(WeightedKeys values) {
    return new RankSketch(values, values);
  }

  /** Whether a key is in a bracket, given the result of a binary search for it among their ends. */
  static boolean isWithin(int found) {
    return found >= 0 || (-found - 1) % 2 == 1;
  }

  void add(WeightedKeys values) {
    add(exact(values).shrink());
  }

  void add(RankSketch other) {
    lows.addAll(other.lows);
    highs.addAll(other.highs);
    if (lows.size() > MAX_POINTS) {
      shrink();
    }
  }

  /**
   * Disjoint ranges of keys, as pairs of first and last, that hold every value within a few ranks
   * of each fraction of the total count.
   */
  long[] brackets(double[] fractions) {
    long total = lows.totalWeight();
    if (total <= 0) {
      return new long[] {Long.MIN_VALUE, Long.MAX_VALUE};
    }
    // Covers each way in which Spark rounds a position, and the error of computing it.
    long slack = 3 + (total >> 48);
    long[] ranks = Arrays.stream(fractions).mapToLong(f -> (long) (total * f)).sorted().toArray();
    long[] firsts = keysAt(lows.sort(), Arrays.stream(ranks).map(r -> r - slack).toArray());
    long[] lasts =
        keysAt(
            highs.sort(), Arrays.stream(ranks).map(r -> r + Math.min(slack, total - r)).toArray());
    long[] brackets = new long[2 * ranks.length];
    int size = 0;
    for (int i = 0; i < ranks.length; i++) {
      if (size == 0 || firsts[i] > brackets[size - 1]) {
        brackets[size] = firsts[i];
        size += 2;
      }
      brackets[size - 1] = lasts[i];
    }
    return Arrays.copyOf(brackets, size);
  }

  private static long[] keysAt(WeightedKeys sorted, long[] ascendingRanks) {
    long[] keys = new long[ascendingRanks.length];
    int index = 0;
    long before = 0;
    for (int i = 0; i < keys.length; i++) {
      while (index < sorted.size() - 1 && before + sorted.weight(index) <= ascendingRanks[i]) {
        before += sorted.weight(index++);
      }
      keys[i] = sorted.key(index);
    }
    return keys;
  }

  private RankSketch shrink() {
    if (lows.size() > POINTS) {
      lows = collapseRuns(lows.sort(), (first, last) -> first);
      highs = collapseRuns(highs.sort(), (first, last) -> last);
    }
    return this;
  }

  private static WeightedKeys collapseRuns(
      WeightedKeys sorted, java.util.function.IntBinaryOperator survivor) {
    long runWeight = Math.max(1, sorted.totalWeight() / POINTS);
    WeightedKeys collapsed = new WeightedKeys(POINTS);
    int first = 0;
    long weight = 0;
    for (int i = 0; i < sorted.size(); i++) {
      weight += sorted.weight(i);
      if (weight >= runWeight || i == sorted.size() - 1) {
        collapsed.add(sorted.key(survivor.applyAsInt(first, i)), weight);
        first = i + 1;
        weight = 0;
      }
    }
    return collapsed;
  }

  byte[] serialize() {
    if (lows.size() > 2 * POINTS) {
      shrink();
    }
    ByteBuffer out = ByteBuffer.allocate(lows.serializedBytes() + highs.serializedBytes());
    lows.writeTo(out);
    highs.writeTo(out);
    return out.array();
  }

  static RankSketch deserialize(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new RankSketch(WeightedKeys.readFrom(in), WeightedKeys.readFrom(in));
  }
}
