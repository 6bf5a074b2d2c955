package io.unskew.cost;

import io.unskew.exec.sample.KeyCount;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntToDoubleFunction;

/**
 * Estimates of what an operator produces and costs in each shuffle partition. Costs include the
 * operators below it. The arrays are never changed.
 *
 * @param keys the keys seen often enough to count, by hash
 * @param stockNanos the time that Spark's own plan takes
 * @param piecewiseNanos the work that the parallel plan takes, over all its pieces
 */
@SuppressWarnings("ArrayRecordComponent") // Loads are never compared.
public record Estimate(
    double[] rows,
    double[] bytes,
    Map<Integer, Key> keys,
    double[] stockNanos,
    double[] piecewiseNanos) {

  /** The rows of one key, and whether the sample leaves no doubt about them. */
  public record Key(double rows, boolean isCertain, boolean hasNull) {}

  /**
   * The load of reading a shuffle. Block sizes understate a hot key, which compresses well, and are
   * averaged above 2,000 partitions, so each partition gets the larger of what they and the sample
   * say.
   */
  public static Estimate ofShuffle(
      long[] blockBytes, double totalRows, double totalBytes, Map<Integer, KeyCount> sampled) {
    double[] hotRows = new double[blockBytes.length];
    double[] hotBytes = new double[blockBytes.length];
    Map<Integer, Key> keys = new HashMap<>();
    sampled.forEach((hash, count) -> {
      keys.put(hash, new Key(count.rows(), count.isCertain(), count.example().hasNullKey()));
      if (count.isCertain()) {
        hotRows[Math.floorMod(hash, blockBytes.length)] += count.rows();
        hotBytes[Math.floorMod(hash, blockBytes.length)] += count.bytes();
      }
    });
    double[] rows = apportion(totalRows, hotRows, blockBytes);
    double[] bytes = apportion(totalBytes, hotBytes, blockBytes);
    double[] nanos =
        each(rows.length, p -> rows[p] * OperatorCosts.READ + bytes[p] * OperatorCosts.READ_BYTE);
    return new Estimate(rows, bytes, keys, nanos, nanos);
  }

  private static double[] apportion(double total, double[] hot, long[] blockBytes) {
    double allBlocks = Math.max(1, Arrays.stream(blockBytes).sum());
    double cold = Math.max(0, total - Arrays.stream(hot).sum()) / hot.length;
    return each(
        hot.length,
        p -> blockBytes[p] == 0 ? 0 : Math.max(total * blockBytes[p] / allBlocks, hot[p] + cold));
  }

  public static double[] each(int partitions, IntToDoubleFunction value) {
    double[] values = new double[partitions];
    Arrays.setAll(values, value);
    return values;
  }

  public int partitions() {
    return rows.length;
  }

  public int partitionOf(int keyHash) {
    return Math.floorMod(keyHash, rows.length);
  }

  public double rowBytes(int partition) {
    return rows[partition] == 0 ? 0 : bytes[partition] / rows[partition];
  }

  /** The same rows, after more work. */
  public Estimate plus(IntToDoubleFunction stock, IntToDoubleFunction piecewise) {
    return new Estimate(
        rows,
        bytes,
        keys,
        each(rows.length, p -> stockNanos[p] + stock.applyAsDouble(p)),
        each(rows.length, p -> piecewiseNanos[p] + piecewise.applyAsDouble(p)));
  }

  public Estimate plusPerRow(double stock, double piecewise) {
    return plus(p -> rows[p] * stock, p -> rows[p] * piecewise);
  }

  /** The estimate once each row has become {@code factor} rows. */
  public Estimate times(double factor) {
    if (factor == 1) {
      return this;
    }
    Map<Integer, Key> more = new HashMap<>(keys);
    more.replaceAll((hash, key) -> new Key(key.rows() * factor, key.isCertain(), key.hasNull()));
    return new Estimate(
        each(rows.length, p -> rows[p] * factor),
        each(rows.length, p -> bytes[p] * factor),
        more,
        stockNanos,
        piecewiseNanos);
  }

  /** The load once each key is reduced to one row. It errs on the high side. */
  public Estimate onePerKey() {
    double[] reduced = rows.clone();
    Map<Integer, Key> single = new HashMap<>();
    keys.forEach((hash, key) -> {
      if (key.isCertain()) {
        int partition = partitionOf(hash);
        reduced[partition] = Math.max(1, reduced[partition] - key.rows() + 1);
        single.put(hash, new Key(1, true, key.hasNull()));
      }
    });
    double[] reducedBytes = each(rows.length, p -> reduced[p] * rowBytes(p));
    return new Estimate(reduced, reducedBytes, single, stockNanos, piecewiseNanos);
  }

  /**
   * In each partition, the pairs of one of these rows and one of the other's with equal keys,
   * beyond one a row.
   */
  public double[] pairsWith(Estimate other, boolean matchesNull) {
    double[] located = new double[partitions()];
    double noise = 0;
    for (Map.Entry<Integer, Key> entry : keys.entrySet()) {
      Key own = entry.getValue();
      Key others = other.keys.get(entry.getKey());
      if (others == null || (own.hasNull() && !matchesNull)) {
        continue;
      }
      double pairs = Math.max(0, own.rows() - 1) * Math.max(0, others.rows() - 1);
      if (own.isCertain() || others.isCertain()) {
        located[partitionOf(entry.getKey())] += pairs;
      } else {
        // Which keys were sampled a few times is luck, so their pairs belong to every partition.
        noise += pairs;
      }
    }
    double even = noise / located.length;
    return each(located.length, p -> located[p] + even);
  }
}
