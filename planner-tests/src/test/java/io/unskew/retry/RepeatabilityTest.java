package io.unskew.retry;

import static org.apache.spark.sql.functions.udaf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import io.unskew.testing.Sessions;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.expressions.Aggregator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows and values that a retried task could change. */
@ManyCases
class RepeatabilityTest {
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

  @Test
  void allRowsOfAKeySeeOneResultOfAnOrderDependentAggregate() {
    Comparison.of(
            """
            SELECT k, min(a) = max(a)
            FROM facts JOIN (SELECT k, arrival(w) AS a FROM dims GROUP BY k) USING (k) GROUP BY k\
            """)
        .isRewritten();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void trustsAUsersCodeOnlyWithRowsInADeterminedOrder(boolean isShuffled) {
    MapPartitionsFunction<Long, Long> numbered =
        ids ->
            Stream.iterate(0L, n -> ids.hasNext(), n -> n + 1)
                .peek(n -> ids.next())
                .toList()
                .iterator();
    Comparison comparison =
        Comparison.of(s -> {
          Dataset<Long> ids = s.range(0, 90, 1, 3);
          return (isShuffled ? ids.repartition(3) : ids)
              .mapPartitions(numbered, Encoders.LONG())
              .selectExpr("rank() OVER (ORDER BY value)");
        });
    assertThat(comparison.isRewritten(Technique.ORDER_RANGES).plan().contains("VerifyRetries"))
        .isEqualTo(isShuffled);
  }

  @Test
  void doesNotIdentifyARowByTheBytesOfAnInterval() {
    Comparison.of(
            """
            SELECT a.id FROM (SELECT id, k, ts, IF(id % 2 = 0, NULL, make_interval(0, 0, 0, int(id))) AS gap FROM facts) a LEFT JOIN facts b ON a.k = b.k AND coalesce(b.ts + gap, b.ts) > a.ts\
            """)
        .isDeclined(Reason.UNSUPPORTED_OPERATOR);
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
  void verifiesAValueWhoseBytesDependOnArrival(String rows) {
    assumeFalse(rows.contains("COLLATE") && Sessions.plain().version().startsWith("3."));
    Comparison.of("SELECT rank() OVER (PARTITION BY k2 ORDER BY x) > 0 FROM (" + rows + ")")
        .isVerified();
  }
}
