package io.unskew.compute;

import io.unskew.testing.Sessions;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/** Functions of a user's, for the tests. */
final class Functions {
  /** How often {@code costly} has been called. */
  static final AtomicLong CALLS = new AtomicLong();

  private Functions() {}

  static void register() {
    Sessions.inBoth(s -> {
      s.udf().register("costly", (UDF1<Long, Long>) Functions::costly, DataTypes.LongType);
      s.udf().register("trivial", (UDF1<Long, Long>) n -> n + 1, DataTypes.LongType);
    });
  }

  static long costly(long n) {
    CALLS.incrementAndGet();
    long mixed = n;
    for (int i = 0; i < 3; i++) {
      mixed = (mixed * 31 + i) % 1009;
    }
    return mixed;
  }
}
