package io.unskew.exec.aggregate;

import io.unskew.compat.ObjectAggregate;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * Collects the buffers of one slice of values. Many map tasks may send the same values, so past a
 * measured size the buffers are merged. A slice thus never holds much more than its distinct
 * values, which is less than Spark's own merge of the whole group holds.
 */
public final class CollectSlice extends ObjectAggregate<CollectSlice.Buffers> {
  private static final long MIN_BYTES_TO_MERGE = 16 << 20;

  /** The state of one slice of one group. */
  static final class Buffers {
    private final List<byte[]> all = new ArrayList<>();
    private long bytes;
    private long bytesToMerge = MIN_BYTES_TO_MERGE;
  }

  private final ValueDivision division;

  public CollectSlice(Expression buffer, ValueDivision division) {
    super(buffer);
    this.division = division;
  }

  @Override
  public Buffers createAggregationBuffer() {
    return new Buffers();
  }

  @Override
  public Buffers update(Buffers buffers, InternalRow row) {
    if (child().eval(row) instanceof byte[] buffer) {
      add(buffers, buffer);
    }
    return buffers;
  }

  @Override
  public Buffers merge(Buffers buffers, Buffers other) {
    other.all.forEach(buffer -> add(buffers, buffer));
    return buffers;
  }

  private void add(Buffers buffers, byte[] buffer) {
    buffers.all.add(buffer);
    buffers.bytes += buffer.length;
    if (buffers.bytes > buffers.bytesToMerge) {
      byte[] merged = division.merged(buffers.all);
      buffers.all.clear();
      buffers.all.add(merged);
      buffers.bytes = merged.length;
      buffers.bytesToMerge = Math.max(MIN_BYTES_TO_MERGE, 2L * merged.length);
    }
  }

  @Override
  public Object eval(Buffers buffers) {
    return serialize(buffers);
  }

  @Override
  public byte[] serialize(Buffers buffers) {
    ByteBuffer out =
        ByteBuffer.allocate(
            Math.toIntExact(buffers.bytes + (long) Integer.BYTES * buffers.all.size()));
    buffers.all.forEach(buffer -> out.putInt(buffer.length).put(buffer));
    return out.array();
  }

  @Override
  public Buffers deserialize(byte[] bytes) {
    Buffers buffers = new Buffers();
    buffersIn(bytes).forEach(buffer -> add(buffers, buffer));
    return buffers;
  }

  static List<byte[]> buffersIn(byte[] serialized) {
    List<byte[]> buffers = new ArrayList<>();
    for (ByteBuffer in = ByteBuffer.wrap(serialized); in.hasRemaining(); ) {
      byte[] buffer = new byte[in.getInt()];
      in.get(buffer);
      buffers.add(buffer);
    }
    return buffers;
  }

  @Override
  public DataType dataType() {
    return DataTypes.BinaryType;
  }

  @Override
  public boolean nullable() {
    return false;
  }

  @Override
  public String prettyName() {
    return "collect_slice";
  }

  @Override
  protected CollectSlice over(Expression newChild) {
    return new CollectSlice(newChild, division);
  }
}
