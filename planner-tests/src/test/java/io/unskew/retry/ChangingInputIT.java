package io.unskew.retry;

import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.retry.FaultInjector.Fault;
import io.unskew.testing.Cluster;
import io.unskew.testing.Effort;
import io.unskew.testing.Tally;
import io.unskew.testing.Trial;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Loses shuffle files in each stage of rewrites whose input a retry could change. */
@Timeout(3600)
class ChangingInputIT {
  private static final int ROWS = 600;

  /** Each gives every id once, with a number from 1 up that it also gives once. */
  private static final List<String> QUERIES =
      List.of(
          "SELECT id, row_number() OVER (PARTITION BY k ORDER BY x) AS n FROM input",
          "SELECT id, row_number() OVER (PARTITION BY k ORDER BY x * w) AS n FROM input JOIN (SELECT id AS k, id + 1 AS w FROM range(2)) USING (k)",
          "SELECT id, IF(abs(sum(x / total) OVER (PARTITION BY k) - 1) < 1e-6, id + 1, 0) AS n FROM (SELECT *, sum(x) OVER (PARTITION BY k) AS total FROM input)",
          "SELECT r.id, r.id + 1 AS n FROM (SELECT id, id DIV 999 AS k FROM range(0, %d, 1, 1)) r LEFT JOIN input i ON r.k = i.k AND r.id + i.x * 0.5 > i.id AND r.id + i.x * 0.5 < i.id + 0.25"
              .formatted(ROWS));

  private static final Tally TALLY = new Tally("changing inputs");
  private static Cluster cluster;

  @BeforeAll
  static void start() throws IOException {
    cluster =
        new Cluster(
            Map.of(
                "spark.plugins",
                FaultInjector.class.getName(),
                "spark.unskew.forcedSplits",
                "4",
                "spark.stage.maxConsecutiveAttempts",
                "12"));
    UDF1<Long, Double> changing = id -> ThreadLocalRandom.current().nextDouble();
    // Each task has its own copy of the offset.
    long[] offset = {0};
    UDF1<Long, Long> rotated =
        id -> {
          offset[0] = id == 0 ? Math.floorMod(System.nanoTime() / 1000, ROWS) : offset[0];
          return (id + offset[0]) % ROWS;
        };
    cluster
        .session()
        .udf()
        .register("rotated", udf(rotated, DataTypes.LongType).asNondeterministic());
    UDF1<Long, Double> steady = id -> new SplittableRandom(id).nextDouble();
    cluster
        .session()
        .udf()
        .register("changing", udf(changing, DataTypes.DoubleType).asNondeterministic());
    cluster
        .session()
        .udf()
        .register("steady", udf(steady, DataTypes.DoubleType).asNondeterministic());
  }

  @AfterAll
  static void stop() {
    TALLY.print();
    cluster.close();
  }

  static List<String> queries() {
    return QUERIES.subList(0, Effort.pick(1, 2, QUERIES.size()));
  }

  @ParameterizedTest
  @MethodSource("queries")
  void rollsBackAStageThatFeedsAnExchange(String query) {
    withEachFault(
        "changing",
        "SELECT id, collect_list(n) FROM (" + query + ") GROUP BY id",
        ChangingInputIT::assertEachOnce);
  }

  @ParameterizedTest
  @MethodSource("queries")
  void givesRightRowsOrFailsInAResultStage(String query) {
    withEachFault(
        "changing",
        query,
        trial -> {
          if (trial.hasFailed()) {
            assertThat(trial.failure()).hasMessageContaining("indeterminate output");
            TALLY.add("failed results");
          } else {
            assertEachOnce(trial);
          }
        });
  }

  @ParameterizedTest
  @MethodSource("queries")
  void neverFailsWhenNothingChanges(String query) {
    withEachFault("steady", query, ChangingInputIT::assertEachOnce);
  }

  @Test
  void spreadRowsComeOutOnceThoughARetryReordersThem() {
    withEachFault(
        "rotated",
        "SELECT id, id + 1 AS n FROM (SELECT rotated(id) AS id, rand() AS r FROM range(0, %d, 1, 1)) WHERE string(id + r) RLIKE concat('.|', repeat('x', 99))"
            .formatted(ROWS),
        ChangingInputIT::assertEachOnce);
  }

  private static void assertEachOnce(Trial trial) {
    assertThat(trial.failure()).isNull();
    List<String[]> rows =
        trial.rows().stream().map(row -> row.replaceAll("[\\[\\] ]", "").split(",", 2)).toList();
    assertThat(rows.stream().map(row -> row[0]))
        .containsExactlyInAnyOrderElementsOf(numbersFrom(0));
    assertThat(rows.stream().map(row -> row[1]))
        .containsExactlyInAnyOrderElementsOf(numbersFrom(1));
  }

  private static List<String> numbersFrom(int first) {
    return IntStream.range(first, first + ROWS).mapToObj(String::valueOf).toList();
  }

  private static void withEachFault(String function, String query, Consumer<Trial> check) {
    String sql =
        "WITH input AS (SELECT id, id DIV %1$d AS k, %2$s(id) AS x FROM range(0, %1$d, 1, 6)) %3$s"
            .formatted(ROWS, function, query);
    List<Fault> faults =
        Effort.chosen() == Effort.FULL
            ? List.of(Fault.SHUFFLE_FILES_VANISH, Fault.EXECUTOR_DIES)
            : List.of(Fault.SHUFFLE_FILES_VANISH);
    Set<Integer> stages = ConcurrentHashMap.newKeySet();
    assertThat(
            run(
                    sql,
                    stage -> {
                      stages.add(stage);
                      return Fault.NONE;
                    })
                .plan())
        .containsAnyOf("VerifyRetries", "Spread");
    for (int phase = 1; phase < stages.size(); phase++) {
      for (Fault fault : faults) {
        check.accept(run(sql, FaultInjector.once(phase, () -> fault)));
        TALLY.add(function + " " + fault);
      }
    }
  }

  private static Trial run(String sql, IntFunction<Fault> faults) {
    cluster.awaitExecutors();
    FaultInjector.plan = faults;
    return Trial.run(cluster.session(), Map.of(), sql);
  }
}
