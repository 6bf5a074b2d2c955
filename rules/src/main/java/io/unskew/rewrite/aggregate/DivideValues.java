package io.unskew.rewrite.aggregate;

import static io.unskew.compat.Exprs.concat;
import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.analysis.FunctionTraits;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.exec.PieceFunction;
import io.unskew.exec.PiecesExec;
import io.unskew.exec.aggregate.CollectSlice;
import io.unskew.exec.aggregate.ModeDivision;
import io.unskew.exec.aggregate.SetDivision;
import io.unskew.exec.aggregate.Slicer;
import io.unskew.exec.aggregate.ValueDivision;
import io.unskew.rewrite.Pieces;
import io.unskew.rewrite.RewriteContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectList;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.types.DataTypes;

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
      if (!FunctionTraits.dividesByValue(buffer.function())) {
        others.add(buffer);
      } else if (buffer.function() instanceof CollectSet set) {
        SetDivision.Use use = SetDivision.useOf(set, resultOf(buffer), results);
        divided.add(new Divided(buffer, new SetDivision(set, use)));
      } else {
        divided.add(new Divided(buffer, new ModeDivision((Mode) buffer.function())));
      }
    }
  }

  /** Returns the keys, the other functions' buffers, and what each slice was reduced to. */
  Pieces reduce(RewriteContext context, Pieces buffers, int[] slices) {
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
    Pieces shuffled =
        buffers
            .with(PiecesExec.map("slice values by hash", sliced, slicer, buffers.plan()))
            .regroupBy(context, "by slice", slice, slices);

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
      SetDivision.Use use = each.division() instanceof SetDivision set ? set.use : null;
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
}
