package io.unskew.aggregate;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.exec.RowFunction;
import io.unskew.split.Spread;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.PercentileBase;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * Exact percentiles by parallel selection.
 *
 * <p>A first pass finds brackets that are sure to hold the wanted ranks. A second keeps the values
 * inside them, and replaces the values of each gap between them by one of those values with their
 * total count. Every kept value keeps its rank, so Spark's own function finds the same neighbours
 * and interpolates to the same bits. For the median of 1..9 with the bracket [4, 6], it gets {1: 3
 * times, 4, 5, 6, 7: 3 times}. Of 14 million values, it gets about 20,000.
 */
final class NarrowPercentiles {
  private NarrowPercentiles() {}

  static Spread apply(MergeGroups merge, BaseAggregateExec last, Spread buffers) {
    List<Attribute> input = buffers.output();
    List<Buffer> percentiles =
        Buffer.allOf(last, input).stream()
            .filter(buffer -> buffer.function() instanceof PercentileBase)
            .toList();
    List<AggregateExpression> brackets = new ArrayList<>();
    for (Buffer buffer : percentiles) {
      PercentileBase function = (PercentileBase) buffer.function();
      brackets.add(
          new FindBrackets(buffer.column(), function.child().dataType(), fractions(function))
              .toAggregateExpression());
    }
    Spread attached =
        merge.attach(buffers, Exprs.plain(list(last.groupingExpressions())), brackets);

    List<NamedExpression> narrowed = new ArrayList<>(input);
    for (int i = 0; i < percentiles.size(); i++) {
      Attribute column = percentiles.get(i).column();
      DataType valueType = ((PercentileBase) percentiles.get(i).function()).child().dataType();
      List<Attribute> arguments = List.of(column, attached.output().get(input.size() + i));
      Expression narrow = new Narrow(valueType).call(DataTypes.BinaryType, arguments);
      narrowed.replaceAll(kept -> kept.equals(column) ? Exprs.alias(narrow, column.name()) : kept);
    }
    return attached.with(Plans.project(narrowed, attached.plan()));
  }

  /** The wanted positions, counted from the smallest value. */
  private static double[] fractions(PercentileBase function) {
    Object wanted = function.percentageExpression().eval(null);
    double[] fractions =
        wanted instanceof ArrayData array ? array.toDoubleArray() : new double[] {(double) wanted};
    // NaN passes Spark's check of the range, and reads the first value.
    return Arrays.stream(fractions)
        .map(f -> Double.isNaN(f) ? 0 : f)
        .map(f -> function.reverse() ? 1 - f : f)
        .toArray();
  }

  private static final class Narrow extends RowFunction {
    private final DataType valueType;

    Narrow(DataType valueType) {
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
        if (found >= 0 || endsBelow % 2 == 1) {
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
}
