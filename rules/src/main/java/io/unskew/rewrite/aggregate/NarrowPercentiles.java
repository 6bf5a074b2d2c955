package io.unskew.rewrite.aggregate;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.FunctionTraits;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.exec.aggregate.FindBrackets;
import io.unskew.exec.aggregate.NarrowValues;
import io.unskew.rewrite.Pieces;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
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

  static Pieces apply(MergeGroups merge, BaseAggregateExec last, Pieces buffers) {
    List<Attribute> input = buffers.output();
    List<Buffer> percentiles =
        Buffer.allOf(last, input).stream()
            .filter(buffer -> FunctionTraits.selectsByRank(buffer.function()))
            .toList();
    List<AggregateExpression> brackets = new ArrayList<>();
    for (Buffer buffer : percentiles) {
      PercentileBase function = (PercentileBase) buffer.function();
      brackets.add(
          new FindBrackets(buffer.column(), function.child().dataType(), fractions(function))
              .toAggregateExpression());
    }
    Pieces attached =
        merge.attach(buffers, Exprs.plain(list(last.groupingExpressions())), brackets);

    List<NamedExpression> narrowed = new ArrayList<>(input);
    for (int i = 0; i < percentiles.size(); i++) {
      Attribute column = percentiles.get(i).column();
      DataType valueType = ((PercentileBase) percentiles.get(i).function()).child().dataType();
      List<Attribute> arguments = List.of(column, attached.output().get(input.size() + i));
      Expression narrow = new NarrowValues(valueType).call(DataTypes.BinaryType, arguments);
      narrowed.replaceAll(kept -> kept.equals(column) ? Exprs.alias(narrow, column.name()) : kept);
    }
    return attached.with(Plans.project(narrowed, attached.plan()));
  }

  /** The wanted positions, counted from the smallest value. */
  static double[] fractions(PercentileBase function) {
    Object wanted = function.percentageExpression().eval(null);
    double[] fractions =
        wanted instanceof ArrayData array ? array.toDoubleArray() : new double[] {(double) wanted};
    // NaN passes Spark's check of the range, and reads the first value.
    return Arrays.stream(fractions)
        .map(f -> Double.isNaN(f) ? 0 : f)
        .map(f -> function.reverse() ? 1 - f : f)
        .toArray();
  }
}
