package io.unskew.aggregate;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import io.unskew.exec.MapPiecesExec;
import io.unskew.exec.PieceFunction;
import io.unskew.split.Split;
import io.unskew.split.Spread;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectList;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.UserDefinedType;
import scala.collection.Iterator;

/**
 * Divides the values of {@code mode} and {@code collect_set} by hash.
 *
 * <pre>
 *   Final <- gather <- reduce <- collect by (group, slice) <- shuffle by slice <- slice each buffer
 * </pre>
 *
 * <p>The buffers of all other functions travel with slice 0. The other slices carry empty ones.
 */
final class DivideValues {
  private record Divided(Buffer buffer, ValueDivision division) {}

  private final BaseAggregateExec last;
  private final List<Attribute> keys;
  private final List<Divided> divided = new ArrayList<>();
  private final List<Buffer> others = new ArrayList<>();

  DivideValues(BaseAggregateExec last, List<Attribute> input) {
    this.last = last;
    this.keys = Exprs.attributes(list(last.groupingExpressions()));
    List<Expression> results = Exprs.plain(list(last.resultExpressions()));
    for (Buffer buffer : Buffer.allOf(last, input)) {
      if (!divides(buffer.function())) {
        others.add(buffer);
      } else if (buffer.function() instanceof CollectSet set) {
        SetDivision.Use use = SetDivision.useOf(set, resultOf(buffer), results);
        divided.add(new Divided(buffer, new SetDivision(set, use)));
      } else {
        divided.add(new Divided(buffer, new ModeDivision((Mode) buffer.function())));
      }
    }
  }

  static boolean divides(AggregateFunction function) {
    if (!(function instanceof Mode || function instanceof CollectSet)) {
      return false;
    }
    DataType type = function.children().head().dataType();
    return RowOrdering.isOrderable(type)
        && Exprs.isBinaryStable(type)
        && !type.existsRecursively(part -> part instanceof UserDefinedType);
  }

  /** Returns the keys, the other functions' buffers, and what each slice was reduced to. */
  Spread reduce(Split split, Spread buffers, int[] slices) {
    Attribute slice = Exprs.attribute("slice", DataTypes.IntegerType);
    List<Attribute> parts =
        divided.stream().map(unused -> Exprs.attribute("part", DataTypes.BinaryType)).toList();
    List<Attribute> groupAndSlice = concat(keys, List.of(slice));
    List<Attribute> leading = concat(groupAndSlice, parts);
    List<Attribute> otherColumns = others.stream().flatMap(b -> b.columns().stream()).toList();
    List<Expression> emptyOthers = others.stream().flatMap(b -> b.empty().stream()).toList();

    PieceFunction slicer =
        new Slicer(
            divided.stream().map(Divided::division).toList(),
            divided.stream().mapToInt(d -> buffers.output().indexOf(d.buffer().column())).toArray(),
            Arrays.stream(buffers.owners()).map(hot -> slices[hot]).toArray(),
            concat(buffers.output(), concat(List.of(slice), parts)),
            concat(leading, otherColumns),
            concat(leading, emptyOthers));
    List<Attribute> sliced = concat(leading, otherColumns);
    Spread shuffled =
        buffers
            .with(new MapPiecesExec("slice values by hash", sliced, slicer, buffers.plan()))
            .regroupBy(split, "by slice", slice, slices);

    List<AggregateExpression> collected = new ArrayList<>();
    for (int i = 0; i < parts.size(); i++) {
      AggregateExpression collect =
          new CollectSlice(parts.get(i), divided.get(i).division()).toAggregateExpression();
      collected.add(Aggregates.with(collect, collect.aggregateFunction(), Aggregates.PARTIAL));
    }
    List<AggregateExpression> merged = others.stream().map(Buffer::expression).toList();
    SparkPlan perSlice = Buffer.merge(last, groupAndSlice, merged, collected, shuffled.plan());

    List<NamedExpression> reduced = new ArrayList<>(Plans.output(perSlice));
    int firstCollected = reduced.size() - divided.size();
    for (int i = 0; i < divided.size(); i++) {
      ValueDivision division = divided.get(i).division();
      List<Attribute> argument = List.of(reduced.get(firstCollected + i).toAttribute());
      reduced.set(
          firstCollected + i,
          Exprs.alias(division.call(division.reducedType(), argument), "reduced"));
    }
    reduced.remove(keys.size());
    return shuffled.with(Plans.project(reduced, perSlice));
  }

  /** The final aggregate over what {@link #reduce} returns. */
  SparkPlan lastPhase(SparkPlan input) {
    List<AggregateExpression> functions = new ArrayList<>();
    List<Attribute> names = new ArrayList<>();
    List<Expression> results = Exprs.plain(list(last.resultExpressions()));
    for (Buffer buffer : others) {
      functions.add(buffer.expression());
      names.add(resultOf(buffer));
    }
    for (Divided each : divided) {
      AggregateFunction function = each.buffer().function();
      Attribute name = resultOf(each.buffer());
      SetDivision.Use use = each.division() instanceof SetDivision set ? set.use() : null;
      if (use == SetDivision.Use.SIZE) {
        // The buffer of count is one long, and merging adds them.
        function = new Count(seq(list(function.children())));
        Attribute set = name;
        name = Exprs.attribute("size", DataTypes.LongType).withNullability(false);
        Expression size = Exprs.cast(name, DataTypes.IntegerType);
        UnaryOperator<Expression> useCount =
            e -> e instanceof Size old && old.child().semanticEquals(set) ? size : e;
        results = results.stream().map(result -> Exprs.replace(result, useCount)).toList();
      } else if (use == SetDivision.Use.ELEMENTS_IN_ANY_ORDER) {
        function = new CollectList(function.children().head());
      }
      functions.add(Aggregates.with(each.buffer().expression(), function, Aggregates.FINAL));
      names.add(name);
    }
    List<NamedExpression> named = results.stream().map(NamedExpression.class::cast).toList();
    return Aggregates.like(last, keys, functions, names, keys.size(), named, input);
  }

  private Attribute resultOf(Buffer buffer) {
    return last.aggregateAttributes()
        .apply(list(last.aggregateExpressions()).indexOf(buffer.expression()));
  }

  private static <T> List<T> concat(List<? extends T> first, List<? extends T> second) {
    return Stream.<T>concat(first.stream(), second.stream()).toList();
  }

  /**
   * Turns a row of buffers into one row for each slice that has values.
   *
   * @param input a row's columns, then the slice's number and its part of each divided buffer
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Slicer(
      List<ValueDivision> divisions,
      int[] bufferColumns,
      int[] slicesOfPiece,
      List<Attribute> input,
      List<Expression> firstSlice,
      List<Expression> laterSlices)
      implements PieceFunction {

    @Override
    public Iterator<InternalRow> apply(int piece, Iterator<InternalRow> rows) {
      UnsafeProjection first = Exprs.projection(firstSlice, input);
      UnsafeProjection later = Exprs.projection(laterSlices, input);
      return rows.flatMap(row -> slices(row, slicesOfPiece[piece], first, later));
    }

    private Iterator<InternalRow> slices(
        InternalRow row, int slices, UnsafeProjection first, UnsafeProjection later) {
      Object[][] added = new Object[slices][1 + divisions.size()];
      for (int i = 0; i < divisions.size(); i++) {
        Object[] parts = divisions.get(i).slice(row.getBinary(bufferColumns[i]), slices);
        for (int slice = 0; slice < slices; slice++) {
          added[slice][1 + i] = parts[slice];
        }
      }
      List<InternalRow> result = new ArrayList<>();
      for (int slice = 0; slice < slices; slice++) {
        if (slice == 0 || Arrays.stream(added[slice]).anyMatch(Objects::nonNull)) {
          added[slice][0] = slice;
          InternalRow joined = new JoinedRow(row, new GenericInternalRow(added[slice]));
          result.add((slice == 0 ? first : later).apply(joined).copy());
        }
      }
      return Scala.iterator(result);
    }
  }
}
