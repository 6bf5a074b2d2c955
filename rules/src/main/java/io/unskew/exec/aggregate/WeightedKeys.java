package io.unskew.exec.aggregate;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;

/** A list of long keys, each with a long weight, in one primitive array. */
final class WeightedKeys {
  private static final int MIN_KEYS_TO_COMBINE = 1 << 18;

  /** Pairs of (weight, key), the layout that Spark's radix sort expects. */
  private long[] pairs;

  private int size;
  private boolean isSorted = true;
  private long combineAt = MIN_KEYS_TO_COMBINE;

  WeightedKeys(int capacity) {
    pairs = new long[2 * Math.max(1, capacity)];
  }

  int size() {
    return size;
  }

  long key(int index) {
    return pairs[2 * index + 1];
  }

  long weight(int index) {
    return pairs[2 * index];
  }

  long totalWeight() {
    long total = 0;
    for (int i = 0; i < size; i++) {
      total += weight(i);
    }
    return total;
  }

  void add(long key, long weight) {
    if (2 * size == pairs.length) {
      pairs = Arrays.copyOf(pairs, Math.multiplyExact(2, pairs.length));
    }
    isSorted &= size == 0 || key(size - 1) <= key;
    pairs[2 * size] = weight;
    pairs[2 * size + 1] = key;
    size++;
  }

  void addAll(WeightedKeys other) {
    for (int i = 0; i < other.size; i++) {
      add(other.key(i), other.weight(i));
    }
  }

  WeightedKeys sort() {
    if (!isSorted) {
      // The sort needs as much room again.
      pairs = pairs.length < 4L * size ? Arrays.copyOf(pairs, Math.multiplyExact(4, size)) : pairs;
      LongArray array = new LongArray(MemoryBlock.fromLongArray(pairs));
      int start = RadixSort.sortKeyPrefixArray(array, 0, size, 0, Long.BYTES - 1, false, true);
      System.arraycopy(pairs, start, pairs, 0, 2 * size);
      isSorted = true;
    }
    return this;
  }

  /** Sorts the keys, and adds up the weights of equal ones. */
  WeightedKeys combine() {
    int all = sort().size;
    size = 0;
    for (int i = 0; i < all; i++) {
      if (size > 0 && key(size - 1) == key(i)) {
        pairs[2 * size - 2] += weight(i);
      } else {
        add(key(i), weight(i));
      }
    }
    return this;
  }

  /** Keeps the list within a few times its distinct keys. */
  WeightedKeys combineIfGrown() {
    if (size >= combineAt) {
      combineAt = Math.max(MIN_KEYS_TO_COMBINE, 2L * combine().size);
    }
    return this;
  }

  boolean contains(long key) {
    return IntStream.range(0, size).anyMatch(i -> key(i) == key);
  }

  /**
   * Of combined keys, the least and the greatest of the heaviest. Spark's tie rules pick one of
   * them.
   */
  WeightedKeys mostFrequent() {
    int least = 0;
    int greatest = 0;
    for (int i = 1; i < size; i++) {
      least = weight(i) > weight(least) ? i : least;
      greatest = weight(i) >= weight(greatest) ? i : greatest;
    }
    WeightedKeys best = new WeightedKeys(2);
    IntStream.of(least, greatest).distinct().limit(size).forEach(i -> best.add(key(i), weight(i)));
    return best;
  }

  /**
   * Of combined keys, those in the brackets. Each run of others is left as its first, with their
   * weight.
   */
  WeightedKeys narrowed(long[] brackets) {
    WeightedKeys kept = new WeightedKeys(brackets.length);
    boolean isInGap = false;
    for (int i = 0; i < size; i++) {
      boolean isOutside = !RankSketch.isWithin(Arrays.binarySearch(brackets, key(i)));
      if (isOutside && isInGap) {
        kept.pairs[2 * kept.size - 2] += weight(i);
      } else {
        kept.add(key(i), weight(i));
      }
      isInGap = isOutside;
    }
    return kept;
  }

  int serializedBytes() {
    return Integer.BYTES + 2 * Long.BYTES * size;
  }

  void writeTo(ByteBuffer out) {
    out.putInt(size);
    for (int i = 0; i < size; i++) {
      out.putLong(key(i)).putLong(weight(i));
    }
  }

  static WeightedKeys readFrom(ByteBuffer in) {
    int size = in.getInt();
    WeightedKeys keys = new WeightedKeys(size);
    for (int i = 0; i < size; i++) {
      keys.add(in.getLong(), in.getLong());
    }
    return keys;
  }
}
