package io.unskew.window;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.split.Lineage;
import io.unskew.split.ShuffleInput;
import io.unskew.split.Split;
import io.unskew.stats.KeySample;
import io.unskew.stats.KeySampleExec;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SparkPlan;

/** A window's keys and leading order columns, as sampled at the shuffle that they come from. */
final class OrderSample {
  private record Candidate(ShuffleInput input, KeySampleExec sampler, List<Expression> columns) {}

  private final Split split;
  private final Candidate source;
  private final UnsafeProjection select;
  private final Map<Integer, List<KeySample.Weighted>> byPartition;

  private OrderSample(Split split, Candidate source) {
    this.split = split;
    this.source = source;
    this.select = Exprs.projection(source.columns(), List.of());
    this.byPartition =
        source.sampler().sample().rows().stream()
            .collect(
                Collectors.groupingBy(s -> source.input().load().partitionOf(s.row().keyHash())));
  }

  /** Takes the input with the most hot rows, of those that sampled any of the order. */
  static OrderSample find(Split split, SparkPlan plan, List<Expression> columns, int keyCount) {
    List<Candidate> candidates = new ArrayList<>();
    for (Lineage.Source source : Lineage.trace(plan, columns)) {
      for (ShuffleInput input : split.inputs()) {
        if (input.stage() == source.shuffle()) {
          input.sampler().ifPresent(s -> candidates.add(candidate(input, s, source.expressions())));
        }
      }
    }
    int needed = Math.min(columns.size(), keyCount + 1);
    return candidates.stream()
        .filter(candidate -> candidate.columns().size() >= needed)
        .max(Comparator.comparingDouble(c -> split.largestOfHot(c.input().load().rows())))
        .map(best -> new OrderSample(split, best))
        .orElseThrow(() -> new Declined(Reason.INDIVISIBLE, "the window's order was not sampled"));
  }

  private static Candidate candidate(
      ShuffleInput input, KeySampleExec sampler, List<Expression> wanted) {
    List<Expression> found = new ArrayList<>();
    for (Expression column : wanted) {
      int index = Exprs.indexOf(sampler.columns(), Exprs.bind(column, Plans.output(input.stage())));
      if (index < 0) {
        break;
      }
      found.add(new BoundReference(index, column.dataType(), true));
    }
    return new Candidate(input, sampler, found);
  }

  /** How many of the wanted columns the sample has. */
  int columns() {
    return source.columns().size();
  }

  void forEachIn(int hot, ObjDoubleConsumer<UnsafeRow> valuesAndWeight) {
    for (KeySample.Weighted sampled : byPartition.getOrDefault(split.partition(hot), List.of())) {
      source
          .sampler()
          .values(sampled.row())
          .ifPresent(row -> valuesAndWeight.accept(select.apply(row).copy(), sampled.weight()));
    }
  }
}
