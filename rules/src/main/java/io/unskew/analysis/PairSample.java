package io.unskew.analysis;

import io.unskew.cost.Estimate;
import io.unskew.exec.join.Bound;
import io.unskew.exec.sample.KeySample;
import io.unskew.exec.sample.KeySampleExec;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/**
 * Sampled rows of the heaviest key from two sides, which show how many of its pairs are within some
 * bounds.
 */
public record PairSample(Side streamed, Side buffered) {
  private static final int MAX_ROWS = 256;
  private static final int MIN_ROWS = 4;

  /** Rows that hold just these columns. */
  public record Side(List<Attribute> columns, List<InternalRow> rows) {}

  /**
   * Empty unless both sides come from shuffles that sampled the columns. {@code keys} has the
   * sampled keys.
   */
  public static Optional<PairSample> of(
      Estimate keys,
      SparkPlan streamed,
      List<Attribute> streamedColumns,
      SparkPlan buffered,
      List<Attribute> bufferedColumns) {
    // Two shuffles of one table sample the same rows, which would all be paired with themselves.
    return keys.keys().entrySet().stream()
        .max(
            Comparator.comparingDouble(key ->
                key.getValue().hasNull() && streamed != buffered ? 0 : key.getValue().rows()))
        .map(key ->
            new PairSample(
                side(streamed, streamedColumns, key.getKey(), 0),
                side(buffered, bufferedColumns, key.getKey(), 1)))
        .filter(sample ->
            Math.min(sample.streamed.rows().size(), sample.buffered.rows().size()) >= MIN_ROWS);
  }

  private static Side side(SparkPlan plan, List<Attribute> columns, int keyHash, int parity) {
    for (Lineage.Source source : Lineage.trace(plan, List.copyOf(columns))) {
      Optional<ShuffleInput> input = ShuffleInput.of(source.shuffle());
      List<Expression> sampled =
          input.map(found -> found.sampled(source.expressions())).orElse(List.of());
      if (!sampled.isEmpty() && sampled.size() == columns.size()) {
        KeySampleExec sampler = input.flatMap(ShuffleInput::sampler).orElseThrow();
        List<KeySample.Weighted> ofKey =
            sampler.sample().rows().stream().filter(row -> row.row().keyHash() == keyHash).toList();
        int step = 2 * (1 + ofKey.size() / (2 * MAX_ROWS));
        return new Side(
            columns,
            IntStream.iterate(parity * step / 2, i -> i < ofKey.size(), i -> i + step)
                .boxed()
                .flatMap(i -> sampler.values(ofKey.get(i).row()).stream())
                .<InternalRow>map(values ->
                    new GenericInternalRow(
                        sampled.stream().map(column -> column.eval(values)).toArray()))
                .toList());
      }
    }
    return new Side(columns, List.of());
  }

  public double pairs() {
    return (double) streamed.rows().size() * buffered.rows().size();
  }

  /** The sampled pairs that pass all bounds. A NULL or an error passes none. */
  public long within(List<Bound> bounds) {
    BitSet outside = new BitSet();
    for (Bound unbound : bounds) {
      Bound bound = unbound.boundTo(streamed.columns(), buffered.columns());
      Comparator<Object> order = bound.order();
      List<Optional<Object>> keys = valuesOf(buffered, bound::keyOf);
      int pair = 0;
      for (Optional<Object> limit : valuesOf(streamed, bound::limitOf)) {
        for (Optional<Object> key : keys) {
          boolean isKnown = key.isPresent() && limit.isPresent();
          if (isKnown
              ? !bound.passes(order.compare(key.get(), limit.get()))
              : !bound.passesNull()) {
            outside.set(pair);
          }
          pair++;
        }
      }
    }
    return (long) pairs() - outside.cardinality();
  }

  private static List<Optional<Object>> valuesOf(
      Side side, Function<InternalRow, @Nullable Object> value) {
    return side.rows().stream()
        .map(row -> {
          try {
            return Optional.ofNullable(value.apply(row));
          } catch (Exception notForUsToRaise) {
            return Optional.empty();
          }
        })
        .toList();
  }
}
