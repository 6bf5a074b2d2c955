package io.unskew.bench.suite;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF3;
import org.apache.spark.sql.types.DataTypes;

/** Turns a hash into a rank whose frequency falls as {@code 1 / rank^exponent}. */
public final class Zipf {
  private Zipf() {}

  /** Makes {@code zipf(hash, keys, exponent)} available to SQL. */
  public static void register(SparkSession spark) {
    UDF3<Number, Number, Number, Long> function =
        (hash, keys, exponent) -> rank(hash.longValue(), keys.longValue(), exponent.doubleValue());
    spark.udf().register("zipf", function, DataTypes.LongType);
  }

  /**
   * A rank from 1 to {@code keys}: the continuous power law on [0.5, keys + 0.5], inverted and
   * rounded. Exponent 0 is the uniform distribution.
   */
  static long rank(long hash, long keys, double exponent) {
    double uniform = (hash >>> 11) * 0x1p-53;
    double span = 2.0 * keys + 1;
    double power = 1 - exponent;
    double stretch =
        power == 0
            ? Math.pow(span, uniform)
            : Math.pow(1 + uniform * (Math.pow(span, power) - 1), 1 / power);
    return Math.min(keys, Math.round(stretch / 2));
  }
}
