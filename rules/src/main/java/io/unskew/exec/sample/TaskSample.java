package io.unskew.exec.sample;

import java.io.Externalizable;
import java.io.IOException;
import java.io.ObjectInput;
import java.io.ObjectOutput;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** The rows of one map task whose priority is under a threshold, which falls as rows arrive. */
public final class TaskSample implements Externalizable {
  final List<SampledRow> rows = new ArrayList<>();
  int mapIndex;
  double threshold;
  ExactCounts counts = new ExactCounts(0, 0, 0);

  /** For deserialization. */
  public TaskSample() {}

  public TaskSample(int mapIndex, double threshold, ExactCounts counts) {
    this.mapIndex = mapIndex;
    this.threshold = threshold;
    this.counts = counts;
  }

  /** Adds a row, and keeps the sample within twice {@code size}. */
  public void add(SampledRow row, int size) {
    rows.add(row);
    if (rows.size() > 2 * size) {
      shrink(size);
    }
  }

  void shrink(int size) {
    threshold = Math.min(threshold, keepLowest(rows, SampledRow::priority, size));
  }

  /** Keeps the items of lowest priority, and returns the lowest priority that was dropped. */
  static <T> double keepLowest(List<T> items, ToDoubleFunction<T> priority, int size) {
    if (items.size() <= size) {
      return Double.POSITIVE_INFINITY;
    }
    double[] priorities = items.stream().mapToDouble(priority).toArray();
    Arrays.sort(priorities);
    double cut = priorities[size];
    items.removeIf(item -> priority.applyAsDouble(item) >= cut);
    return cut;
  }

  // Packed into one array: default serialization of the rows costs more than sampling them.
  @Override
  public void writeExternal(ObjectOutput out) throws IOException {
    int size = rows.stream().mapToInt(r -> 19 + (r.values() == null ? 0 : r.values().length)).sum();
    ByteBuffer packed = ByteBuffer.allocate(size);
    for (SampledRow row : rows) {
      byte[] values = row.values() == null ? new byte[0] : row.values();
      packed.putDouble(row.priority()).putInt(row.keyHash()).put((byte) (row.hasNullKey() ? 1 : 0));
      packed.putInt(row.bytes()).putShort((short) values.length).put(values);
    }
    out.writeInt(mapIndex);
    out.writeDouble(threshold);
    out.writeObject(counts);
    out.writeObject(packed.array());
  }

  @Override
  public void readExternal(ObjectInput in) throws IOException, ClassNotFoundException {
    mapIndex = in.readInt();
    threshold = in.readDouble();
    counts = (ExactCounts) in.readObject();
    ByteBuffer packed = ByteBuffer.wrap((byte[]) in.readObject());
    while (packed.hasRemaining()) {
      double priority = packed.getDouble();
      int keyHash = packed.getInt();
      boolean hasNullKey = packed.get() != 0;
      int bytes = packed.getInt();
      byte[] values = new byte[packed.getShort()];
      packed.get(values);
      rows.add(
          new SampledRow(priority, keyHash, hasNullKey, bytes, values.length == 0 ? null : values));
    }
  }
}
