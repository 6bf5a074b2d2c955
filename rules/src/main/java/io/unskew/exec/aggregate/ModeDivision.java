package io.unskew.exec.aggregate;

import static io.unskew.compat.Scala.list;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.util.collection.OpenHashMap;

/** A slice has the full count of each of its values, so only its most frequent can be the mode. */
public final class ModeDivision extends ValueDivision {
  private final Mode mode;

  public ModeDivision(Mode mode) {
    super("most_frequent", mode.child().dataType());
    this.mode = mode;
  }

  @Override
  byte[][] slice(byte[] buffer, int slices) {
    CountedValues.Writer[] writers = new CountedValues.Writer[slices];
    for (CountedValues values = new CountedValues(buffer); values.advance(); ) {
      int slice = sliceOf(values.entry(), slices);
      if (writers[slice] == null) {
        writers[slice] = new CountedValues.Writer(buffer.length / slices);
      }
      writers[slice].add(values, values.count());
    }
    return Arrays.stream(writers).map(w -> w == null ? null : w.finish()).toArray(byte[][]::new);
  }

  @Override
  Object reduce(List<byte[]> buffers) {
    return Word.of(valueType())
        .filter(word -> word != Word.DOUBLE)
        .map(word -> reduceUnboxed(buffers, word))
        .orElseGet(() -> reduceBoxed(buffers));
  }

  @Override
  byte[] merged(List<byte[]> buffers) {
    return mode.serialize(merge(mode, buffers));
  }

  private byte[] reduceBoxed(List<byte[]> buffers) {
    OpenHashMap<Object, Object> counts = merge(mode, buffers);
    OpenHashMap<Object, Object> best = mode.createAggregationBuffer();
    list(counts).stream()
        .mapToLong(entry -> (long) entry._2())
        .max()
        .ifPresent(most -> best.update(mode.eval(counts), most));
    return mode.serialize(best);
  }

  private static byte[] reduceUnboxed(List<byte[]> buffers, Word word) {
    WeightedKeys keys =
        new WeightedKeys(buffers.stream().mapToInt(CountedValues::maxEntries).sum());
    buffers.forEach(buffer -> keys.addAll(CountedValues.keysIn(buffer, word::keyIn)));
    return CountedValues.bufferOf(keys.combine().mostFrequent(), word);
  }
}
