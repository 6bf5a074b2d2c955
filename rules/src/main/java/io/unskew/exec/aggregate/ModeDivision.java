package io.unskew.exec.aggregate;

import static io.unskew.compat.Scala.list;

import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.ToLongFunction;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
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
    return SortKey.isExact(valueType()) ? reduceUnboxed(buffers) : reduceBoxed(buffers);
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

  /** Keeps the least and the greatest of the most frequent: Spark's tie rules pick one of them. */
  private byte[] reduceUnboxed(List<byte[]> buffers) {
    ToLongFunction<UnsafeRow> sortKey = SortKey.of(valueType());
    WeightedKeys keys =
        new WeightedKeys(buffers.stream().mapToInt(CountedValues::maxEntries).sum());
    for (byte[] buffer : buffers) {
      for (CountedValues values = new CountedValues(buffer); values.advance(); ) {
        keys.add(sortKey.applyAsLong(values.entry()), values.count());
      }
    }
    keys.sort();
    long most = 0;
    long least = 0;
    long greatest = 0;
    long count = 0;
    for (int i = 0; i < keys.size(); i++) {
      count += keys.weight(i);
      if (i + 1 == keys.size() || keys.key(i + 1) != keys.key(i)) {
        least = count > most ? keys.key(i) : least;
        greatest = count >= most ? keys.key(i) : greatest;
        most = Math.max(most, count);
        count = 0;
      }
    }
    Set<Long> missing = new HashSet<>(List.of(least, greatest));
    CountedValues.Writer best = new CountedValues.Writer(64);
    for (byte[] buffer : buffers) {
      for (CountedValues values = new CountedValues(buffer); values.advance(); ) {
        long key = sortKey.applyAsLong(values.entry());
        if ((key == least || key == greatest) && missing.remove(key)) {
          best.add(values, most);
        }
      }
    }
    return best.finish();
  }
}
