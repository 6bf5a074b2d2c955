package io.unskew.exec.aggregate;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;

/** A list of long keys, each with a long weight, in one primitive array. */
final class WeightedKeys {
  /** Pairs of (weight, key), the layout that Spark's radix sort expects. */
  private long[] pairs;

  private int size;
  private boolean isSorted = true;

  WeightedKeys(int capacity) {
    // The second half is the sort's scratch space.
    pairs = new long[4 * Math.max(1, capacity)];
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
    if (4 * size == pairs.length) {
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
      LongArray array = new LongArray(MemoryBlock.fromLongArray(pairs));
      int start = RadixSort.sortKeyPrefixArray(array, 0, size, 0, Long.BYTES - 1, false, true);
      System.arraycopy(pairs, start, pairs, 0, 2 * size);
      isSorted = true;
    }
    return this;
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
