package io.unskew.bench.suite;

import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.types.DataTypes;

/** A costly Java function and a trivial one, for the cases to call. */
public final class Stretch {
  private Stretch() {}

  /**
   * Makes {@code stretch(text, rounds)}, a repeated hash, and {@code tag(text)} available to SQL.
   */
  public static void register(SparkSession spark) {
    spark
        .udf()
        .register("stretch", (UDF2<String, Integer, String>) Stretch::hash, DataTypes.StringType);
    spark.udf().register("tag", (UDF1<String, String>) text -> "#" + text, DataTypes.StringType);
  }

  private static String hash(String text, int rounds) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    for (int i = 0; i < rounds; i++) {
      bytes = DigestUtils.sha512(bytes);
    }
    return HexFormat.of().formatHex(bytes, 0, 16);
  }
}
