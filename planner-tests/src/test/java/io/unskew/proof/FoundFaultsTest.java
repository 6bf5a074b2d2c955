package io.unskew.proof;

import static org.apache.spark.sql.functions.udaf;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.Sessions;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.expressions.Aggregator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Queries that once went wrong, each in its smallest form. */
class FoundFaultsTest {
  /** Stands for the order in which blocks arrive, which on a cluster differs from task to task. */
  public static final class Arrival extends Aggregator<Long, Long, Long> {
    private static final AtomicLong EVALUATIONS = new AtomicLong();

    @Override
    public Long zero() {
      return 0L;
    }

    @Override
    public Long reduce(Long state, Long value) {
      return state;
    }

    @Override
    public Long merge(Long state, Long other) {
      return state;
    }

    @Override
    public Long finish(Long state) {
      return EVALUATIONS.incrementAndGet();
    }

    @Override
    public Encoder<Long> bufferEncoder() {
      return Encoders.LONG();
    }

    @Override
    public Encoder<Long> outputEncoder() {
      return Encoders.LONG();
    }
  }

  @BeforeAll
  static void register() {
    Sessions.inBoth(s -> s.udf().register("arrival", udaf(new Arrival(), Encoders.LONG())));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, a FROM facts JOIN (SELECT k, arrival(w) AS a FROM dims GROUP BY k) USING (k)",
        "SELECT k, arrival(id) OVER (PARTITION BY k) AS a FROM facts"
      })
  void allRowsOfAKeySeeOneResultOfAnOrderDependentAggregate(String rows) {
    Comparison.of("SELECT k, min(a) = max(a) FROM (" + rows + ") GROUP BY k").isRewritten();
  }

  @Test
  void keepsTheOrderOfAGroupThatSpansSeveralWindowPartitions() {
    String query =
        """
        SELECT k, collect_list(id * 1000 + n)
        FROM (SELECT *, row_number() OVER (PARTITION BY k, %s ORDER BY id) AS n
              FROM (SELECT /*+ REPARTITION(k) */ * FROM facts))
        GROUP BY k""";
    Comparison.of(query.formatted("s")).isDeclined(Reason.ORDER_RELIED_ON);
    Comparison.of(query.formatted("s") + ", s").isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void sendsTasksAnOrderThatPassedThroughAProjection() {
    Comparison.of(
            """
        SELECT id, rank() OVER (ORDER BY t DESC), a
        FROM (SELECT id, t, 1 + sum(v) OVER (ORDER BY t, id) AS a FROM facts)""")
        .with("spark.sql.codegen.wholeStage", false)
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void doesNotSumRowsThatAGroupLimitDrops() {
    Comparison.of(
            """
        SELECT * FROM (SELECT id, row_number() OVER w AS n, sum(4611686018427387904L + id) OVER w
                       FROM facts WINDOW w AS (PARTITION BY k ORDER BY id ROWS UNBOUNDED PRECEDING))
        WHERE n = 1""")
        .isDeclined(Reason.UNSUPPORTED_FUNCTION);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, (SELECT v FROM facts a WHERE a.k = b.k ORDER BY f, id LIMIT 1) FROM dims b",
        "SELECT id, last(v) OVER (PARTITION BY k ORDER BY t) FROM (SELECT * FROM facts ORDER BY f, id)",
        "SELECT id, collect_list(v) OVER (PARTITION BY k) FROM (SELECT * FROM facts SORT BY f, id)",
        "SELECT k, collect_list(v) FROM (SELECT /*+ REPARTITION(k) */ * FROM (SELECT * FROM facts SORT BY f, id)) GROUP BY k"
      })
  void keepsAnOrderThatWasMadeBeforeTheShuffle(String sql) {
    assertThat(Comparison.of(sql).compare().decisions())
        .anyMatch(made -> made.reason().equals(Optional.of(Reason.ORDER_RELIED_ON)));
  }

  @Test
  void splitsSortedInputWhoseOrderCannotShow() {
    Comparison.of(
            "SELECT id, rank() OVER (PARTITION BY k ORDER BY t) FROM (SELECT * FROM facts SORT BY f)")
        .isRewritten(Technique.ORDER_RANGES);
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

  @Test
  void leavesARepartitionWhosePartitionNumbersAreRead() {
    Comparison.of(
            """
        SELECT p, sum(n)
        FROM (SELECT n, spark_partition_id() AS p
              FROM (SELECT rank() OVER (PARTITION BY k ORDER BY id) AS n
                    FROM (SELECT /*+ REPARTITION(3, k) */ * FROM facts)))
        GROUP BY p""")
        .isDeclined(Reason.LAYOUT_RELIED_ON);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k2, collect_set(v) AS x FROM facts GROUP BY k2, t",
        "SELECT k2, mode(v) AS x FROM facts GROUP BY k2, t",
        "SELECT k2, min(d) AS x FROM facts GROUP BY k2, t",
        "SELECT k2, avg(id) AS x FROM facts GROUP BY k2, t",
        "SELECT k2, s COLLATE UTF8_LCASE AS x FROM facts GROUP BY 1, 2",
        "SELECT k2, sum(f) OVER (PARTITION BY k2) AS x FROM facts"
      })
  void doesNotRouteByAValueWhoseBytesDependOnArrival(String rows) {
    Comparison comparison =
        Comparison.of("SELECT rank() OVER (PARTITION BY k2 ORDER BY x) > 0 FROM (" + rows + ")")
            .compare();
    assertThat(comparison.decisions())
        .anyMatch(made -> made.reason().equals(Optional.of(Reason.UNREPEATABLE_INPUT)));
  }
}
