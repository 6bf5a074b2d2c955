package io.unskew.exec.sample;

import java.io.Serializable;
import java.util.Arrays;

/**
 * Facts about every row of a shuffle, for the choices that an estimate must not make: what fits in
 * a hash table, and whether a column holds a NULL. Spark's own sizes are of compressed blocks.
 *
 * <p>Partition p is counted in bucket {@code p % buckets}, so a count is an upper bound.
 */
public final class ExactCounts implements Serializable {
  /** A key counts once for each time that it has this many bytes. */
  static final int BYTES_PER_KEY = 32;

  /** Empty if not measured. */
  final long[] bytes;

  /** Empty if not measured. */
  final long[] keys;

  /** The rows that an explosion will make. Empty if not measured. */
  final long[] elements;

  /** The null bits of the first 64 columns, of all rows together. */
  long nullBits;

  public ExactCounts(int byteBuckets, int keyBuckets, int elementBuckets) {
    this.elements = new long[elementBuckets];
    this.bytes = new long[byteBuckets];
    this.keys = new long[keyBuckets];
  }

  /** Adds another task's counts to these, and returns them. */
  ExactCounts plus(ExactCounts other) {
    Arrays.setAll(bytes, i -> bytes[i] + other.bytes[i]);
    Arrays.setAll(keys, i -> keys[i] + other.keys[i]);
    Arrays.setAll(elements, i -> elements[i] + other.elements[i]);
    nullBits |= other.nullBits;
    return this;
  }

  public double mostBytes(int partition) {
    return bytes.length == 0 ? Double.POSITIVE_INFINITY : bytes[partition % bytes.length];
  }

  public double mostKeys(int partition) {
    return keys.length == 0 ? Double.POSITIVE_INFINITY : keys[partition % keys.length];
  }

  public boolean mayHoldNull(int column) {
    return column >= Long.SIZE || (nullBits >>> column & 1) == 1;
  }

  /** 0 if not measured. */
  public double elements(int partition) {
    return elements.length == 0 ? 0 : elements[partition % elements.length];
  }
}
