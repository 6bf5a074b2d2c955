package io.unskew.aggregate;

import static org.apache.spark.sql.functions.collect_set;
import static org.apache.spark.sql.functions.size;
import static org.apache.spark.sql.functions.udaf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.DataSketches;
import io.unskew.testing.Sessions;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.expressions.Aggregator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Functions whose state is hard to save, merge or divide. */
class FunctionStateTest {
  private static final String BY_KEY = "(SELECT /*+ REPARTITION(k) */ * FROM facts)";

  /** Counts its input, in a state that Spark has to serialize. */
  static final class Counter<T> extends Aggregator<T, AtomicLong, Long> {
    @Override
    public AtomicLong zero() {
      return new AtomicLong();
    }

    @Override
    public AtomicLong reduce(AtomicLong count, T input) {
      return new AtomicLong(count.get() + 1);
    }

    @Override
    public AtomicLong merge(AtomicLong first, AtomicLong second) {
      return new AtomicLong(first.get() + second.get());
    }

    @Override
    public Long finish(AtomicLong count) {
      return count.get();
    }

    @Override
    public Encoder<AtomicLong> bufferEncoder() {
      return Encoders.javaSerialization(AtomicLong.class);
    }

    @Override
    public Encoder<Long> outputEncoder() {
      return Encoders.LONG();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "try_sum(CAST(IF(id < 2, '6e37', IF(id > 237, '-6e37', '0')) AS DECIMAL(38))) OVER (PARTITION BY id DIV 1000)",
        "min(IF(id < 200, 0D, -0D)) OVER (PARTITION BY k ORDER BY id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
      })
  void doesNotAttachATotalThatAnAggregationComputesDifferently(String call) {
    Comparison.of("SELECT id, " + call + " FROM facts").isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void keepsTwoPassesOfOneTaskApart() {
    Dataset<Row> query = Sessions.unskew().sql("SELECT row_number() OVER (ORDER BY id) FROM facts");
    query.collect();
    // Planned for a collect, so that the ranges are still the last stage's partitions.
    JavaRDD<Integer> ranks = query.queryExecution().toRdd().toJavaRDD().map(row -> row.getInt(0));
    assertThat(ranks.getNumPartitions()).as("ranges").isGreaterThan(1);
    List<Boolean> agree = ranks.zip(ranks).map(pair -> pair._1().equals(pair._2())).collect();
    assertThat(agree).hasSize(240).containsOnly(true);
  }

  @ParameterizedTest
  @ValueSource(strings = {"PARTITION BY k", "PARTITION BY k ORDER BY id"})
  void neitherMergesNorSavesAUsersWindowFunction(String window) {
    Sessions.inBoth(s -> s.udf().register("counter", udaf(new Counter<Long>(), Encoders.LONG())));
    Comparison.of("SELECT id, counter(id) OVER (" + window + ") FROM facts")
        .isDeclined(Reason.UNSUPPORTED_FUNCTION);
  }

  @Test
  void sendsATypedAggregatorWithADividedSet() {
    Comparison.of(s ->
            s.table("facts")
                .groupBy("k")
                .agg(new Counter<Row>().toColumn(), size(collect_set("v"))))
        .isRewritten(Technique.VALUE_HASH);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "size(collect_set(coalesce(double(v), double('NaN'))))",
        "mode(IF(id % 7 = 0, X'01', X'02'))"
      })
  void doesNotDivideAConstantThatSparkComparesByIdentity(String call) {
    Comparison.of("SELECT k, %s FROM %s WHERE k = 7 GROUP BY k".formatted(call, BY_KEY))
        .isDeclined(Reason.UNSUPPORTED_FUNCTION);
  }

  @Test
  @DataSketches
  void doesNotDivideASketchThatCannotBeEmpty() {
    assumeTrue(Sessions.plain().version().startsWith("4.1."), "the function is like this in 4.1");
    Comparison.of(
            """
            SELECT k, size(collect_set(v)),
              theta_sketch_estimate(theta_intersection_agg((SELECT theta_sketch_agg(id) FROM range(0, 9, 1, 1))))
            FROM facts GROUP BY k\
            """)
        .isDeclined(Reason.UNSUPPORTED_FUNCTION);
  }

  @Test
  void readsANaNPercentageAsTheFirstValue() {
    Comparison.of(
            "SELECT percentile_cont(double('NaN')) WITHIN GROUP (ORDER BY xxhash64(id) DESC) FROM range(0, 4000, 1, 4)")
        .isRewritten(Technique.PARALLEL_SELECTION);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"sort_array(collect_set(string(t)) OVER w)", "collect_list(string(id)) OVER w"})
  void keepsASavedStateThatExactlyFillsItsFunctionsBuffer(String call) {
    Comparison.of(
            "SELECT id, %s FROM facts WHERE id < 40 WINDOW w AS (PARTITION BY k ORDER BY t DESC, id)"
                .formatted(call))
        .with("spark.unskew.forcedSplits", 12)
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void doesNotResumeASketchThatReadingChanges() {
    Comparison.of(
            "SELECT id, approx_percentile(f, 0.5, 5) OVER (PARTITION BY k ORDER BY id) FROM facts")
        .isDeclined(Reason.UNSUPPORTED_FUNCTION);
  }
}
