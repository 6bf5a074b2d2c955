package io.unskew.exec.aggregate;

import io.unskew.exec.RowFunction;
import java.util.Arrays;
import java.util.function.ToLongFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;

/** Keeps the values of a buffer that lie in given brackets, and one value for each gap between. */
public final class NarrowValues extends RowFunction {
  private final DataType valueType;

  public NarrowValues(DataType valueType) {
    super("narrow");
    this.valueType = valueType;
  }

  @Override
  public Object apply(InternalRow arguments) {
    CountedValues values = new CountedValues(arguments.getBinary(0));
    long[] brackets = arguments.getArray(1).toLongArray();
    ToLongFunction<UnsafeRow> sortKey = SortKey.of(valueType);
    long[] gapCounts = new long[brackets.length / 2 + 1];
    int[] gapExamples = new int[gapCounts.length];
    CountedValues.Writer kept = new CountedValues.Writer(64);
    while (values.advance()) {
      int found = Arrays.binarySearch(brackets, sortKey.applyAsLong(values.entry()));
      int endsBelow = -found - 1;
      if (RankSketch.isWithin(found)) {
        kept.add(values, values.count());
      } else {
        gapCounts[endsBelow / 2] += values.count();
        gapExamples[endsBelow / 2] = values.position();
      }
    }
    for (int gap = 0; gap < gapCounts.length; gap++) {
      if (gapCounts[gap] != 0 && values.moveTo(gapExamples[gap])) {
        kept.add(values, gapCounts[gap]);
      }
    }
    return kept.finish();
  }
}
