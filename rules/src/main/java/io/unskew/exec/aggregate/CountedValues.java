package io.unskew.exec.aggregate;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.ToLongFunction;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * Reads and writes the buffers of percentile and mode in place, without boxing a value. Spark
 * writes each entry as a length and an unsafe row of (value, count), and ends with a length of -1.
 */
final class CountedValues {
  private static final int END = -1;
  private static final int SMALLEST_ROW = 3 * Long.BYTES;

  /** The count is the second field, after one word of null bits. */
  private static final int COUNT_OFFSET = 2 * Long.BYTES;

  private final ByteBuffer bytes;
  private final UnsafeRow entry = new UnsafeRow(2);
  private int position;
  private int nextPosition;

  CountedValues(byte[] buffer) {
    this.bytes = ByteBuffer.wrap(buffer);
  }

  /** No buffer of this size has more entries. */
  static int maxEntries(byte[] buffer) {
    return buffer.length / (Integer.BYTES + SMALLEST_ROW);
  }

  static WeightedKeys keysIn(byte[] buffer, ToLongFunction<UnsafeRow> key) {
    WeightedKeys keys = new WeightedKeys(maxEntries(buffer));
    for (CountedValues values = new CountedValues(buffer); values.advance(); ) {
      keys.add(key.applyAsLong(values.entry()), values.count());
    }
    return keys;
  }

  /** The keys must be distinct. */
  static byte[] bufferOf(WeightedKeys keys, Word word) {
    ByteBuffer out =
        ByteBuffer.allocate(
            Math.toIntExact((long) keys.size() * (Integer.BYTES + SMALLEST_ROW) + Integer.BYTES));
    for (int i = 0; i < keys.size(); i++) {
      out.order(ByteOrder.BIG_ENDIAN).putInt(SMALLEST_ROW);
      out.order(ByteOrder.nativeOrder())
          .putLong(0)
          .putLong(word.fieldOf(keys.key(i)))
          .putLong(keys.weight(i));
    }
    return out.putInt(END).array();
  }

  boolean advance() {
    return moveTo(nextPosition);
  }

  /** Goes to an entry that {@link #position} named. */
  boolean moveTo(int entryPosition) {
    int size = bytes.getInt(entryPosition);
    if (size == END) {
      return false;
    }
    position = entryPosition;
    nextPosition = position + Integer.BYTES + size;
    entry.pointTo(
        bytes.array(), (long) Platform.BYTE_ARRAY_OFFSET + position + Integer.BYTES, size);
    return true;
  }

  int position() {
    return position;
  }

  /** The current entry, with the value in column 0. */
  UnsafeRow entry() {
    return entry;
  }

  long count() {
    return entry.getLong(1);
  }

  /** Builds a buffer from entries of others. */
  static final class Writer {
    private ByteBuffer out;

    Writer(int expectedBytes) {
      out = ByteBuffer.allocate(expectedBytes + Integer.BYTES);
    }

    /** Adds the current value of {@code from}, with the given count. */
    void add(CountedValues from, long count) {
      int size = from.nextPosition - from.position;
      if (out.remaining() < size + Integer.BYTES) {
        out = ByteBuffer.allocate(2 * (out.capacity() + size)).put(out.flip());
      }
      long row = (long) Platform.BYTE_ARRAY_OFFSET + out.position() + Integer.BYTES;
      out.put(from.bytes.array(), from.position, size);
      Platform.putLong(out.array(), row + COUNT_OFFSET, count);
    }

    byte[] finish() {
      out.putInt(END);
      return Arrays.copyOf(out.array(), out.position());
    }
  }
}
