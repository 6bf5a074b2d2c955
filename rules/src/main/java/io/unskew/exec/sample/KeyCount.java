package io.unskew.exec.sample;

/**
 * What a sample says of one key.
 *
 * @param example one of its rows
 * @param sampledRows the unbiased estimate of its rows
 * @param variance the variance of that estimate
 */
public record KeyCount(SampledRow example, double sampledRows, double variance, double bytes) {
  /** A key is told from noise once it is as certain as one that was sampled this often. */
  private static final int CERTAIN_HITS = 8;

  static KeyCount of(KeySample.Weighted sampled) {
    double weight = sampled.weight();
    return new KeyCount(
        sampled.row(), weight, weight * (weight - 1), weight * sampled.row().bytes());
  }

  KeyCount plus(KeyCount other) {
    return new KeyCount(
        example, sampledRows + other.sampledRows, variance + other.variance, bytes + other.bytes);
  }

  /** The estimate without the hit that brought the key to notice; 0 for a key seen once by luck. */
  public double rows() {
    double rows = sampledRows - variance / sampledRows;
    return variance > 0.5 && rows < 1.5 ? 0 : rows;
  }

  public boolean isCertain() {
    return sampledRows * sampledRows >= CERTAIN_HITS * variance;
  }
}
