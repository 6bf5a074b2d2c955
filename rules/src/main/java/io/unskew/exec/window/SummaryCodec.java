package io.unskew.exec.window;

import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.util.Utils;

/** Sends a summary through a shuffle of rows, disguised as one. */
final class SummaryCodec {
  private SummaryCodec() {}

  static UnsafeRow wrap(Serializable value) {
    byte[] bytes = Utils.serialize(value);
    byte[] words = Arrays.copyOf(bytes, (bytes.length / Long.BYTES + 1) * Long.BYTES);
    UnsafeRow row = new UnsafeRow(0);
    row.pointTo(words, words.length);
    return row;
  }

  static <T> T unwrap(InternalRow row, Class<T> type) {
    Object value =
        Utils.deserialize(((UnsafeRow) row).getBytes(), Utils.getContextOrSparkClassLoader());
    return type.cast(value);
  }
}
