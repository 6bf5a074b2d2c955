package io.unskew.decision;

import java.util.List;

/**
 * The measured and estimated figures behind a decision.
 *
 * @param hotBytes the sizes of the hot partitions, largest first
 * @param coldBytes an even sample of the sizes of the others, largest first, if any is hot
 * @param hotKeys the heaviest keys of the hot partitions, heaviest first
 * @param hotKeyCount how many there are, listed or not
 * @param hotShare the share of the input's bytes that is in the hot partitions, from 0 to 1
 * @param largestBytes the uncompressed size of the largest partition, over all inputs
 */
public record Skew(
    int partitions,
    List<Long> hotBytes,
    List<Long> coldBytes,
    List<HotKey> hotKeys,
    int hotKeyCount,
    double hotShare,
    long largestBytes,
    long medianBytes) {

  /** The figures of a stage that could not be measured. */
  public static final Skew UNKNOWN = new Skew(0, List.of(), List.of(), List.of(), 0, 0, 0, 0);

  public int hotPartitions() {
    return hotBytes.size();
  }

  public long hotPercent() {
    return Math.round(100 * hotShare);
  }

  /** A key's value as text, and its estimated rows in the shuffle. */
  public record HotKey(String value, long rows) {
    @Override
    public String toString() {
      return "HotKey[rows=" + rows + "]";
    }
  }
}
