package io.unskew.join;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Decision;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import io.unskew.testing.Sessions;
import io.unskew.testing.Trial;
import io.unskew.testing.Unsplit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Joins on a band, an interval or an inequality, under each of Spark's operators. */
@ManyCases
class BandJoinTest {
  /** Key 7 has enough rows for an index. */
  private static final String A = "(SELECT id, k, t, v, d, m, s, ts FROM facts WHERE id % 5 > 0)";

  private static final String B =
      "(SELECT id, k, t, v, d, m, s, ts, IF(t = 3, NULL, v + t) AS stop FROM facts WHERE id % 7 > 0)";

  private static final AtomicLong CALLS = new AtomicLong();

  private static final String BAND = "b.v BETWEEN a.v - 2 AND a.v + 1";

  private static String join(String hint, String type, String on) {
    return type.equals("EXISTS")
        ? "SELECT a.id FROM %s a WHERE a.t = 1 OR EXISTS (SELECT %s 1 FROM %s b WHERE %s)"
            .formatted(A, hint.replace("(b)", ""), B, on)
        : "SELECT %s * FROM %s a %s JOIN %s b ON %s".formatted(hint, A, type, B, on);
  }

  private static final SparkSession UNSPLIT = Unsplit.SESSION;

  private static void assertSameOrder(String sql) {
    Function<SparkSession, Dataset<Row>> placed =
        session -> session.sql(sql).selectExpr("*", "monotonically_increasing_id()");
    Trial actual = Trial.run(UNSPLIT, Map.of(), placed);
    assertThat(actual.failure()).isNull();
    assertThat(actual.plan()).contains("BandJoin");
    assertThat(actual.rows())
        .isNotEmpty()
        .isEqualTo(Trial.run(Sessions.plain(), Map.of(), placed).rows());
  }

  static Stream<Arguments> operatorsAndTypes() {
    List<String> streamedLeft = List.of("INNER", "LEFT", "SEMI", "ANTI");
    List<String> all = List.of("INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "EXISTS");
    return Stream.of(
            all.stream().map(type -> Arguments.of("", type, "a.k = b.k AND ")),
            streamedLeft.stream()
                .map(type -> Arguments.of("/*+ BROADCAST(b) */", type, "a.k = b.k AND ")),
            streamedLeft.stream()
                .map(type -> Arguments.of("/*+ SHUFFLE_HASH(b) */", type, "a.s = b.s AND ")),
            Stream.of("INNER", "RIGHT")
                .map(type -> Arguments.of("/*+ BROADCAST(a) */", type, "a.s = b.s AND ")),
            all.stream().map(type -> Arguments.of("/*+ BROADCAST(b) */", type, "")),
            streamedLeft.stream().map(type -> Arguments.of("/*+ BROADCAST(a) */", type, "")),
            Stream.of(Arguments.of("/*+ SHUFFLE_REPLICATE_NL(b) */", "INNER", "")))
        .flatMap(cases -> cases);
  }

  @ParameterizedTest
  @MethodSource("operatorsAndTypes")
  void returnsSparksRowsInSparksOrder(String hint, String type, String keys) {
    assertSameOrder(join(hint, type, keys + BAND + " AND a.id <> b.id"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "b.v <= a.v AND a.v < b.stop",
        "b.v + 60 <= a.v AND (b.stop IS NULL OR a.v < b.stop)",
        "b.v < a.v + 1 AND a.v - 1 < b.stop AND b.t = 10 - a.t + b.t - b.t",
        "b.v > a.v + 70 AND b.t > a.t",
        "b.t > a.t + 10 OR (b.t = a.t + 10 AND b.id > a.id)",
        "b.d >= a.d AND b.d <= a.d + 0.2",
        "b.s > a.s AND b.s <= concat(a.s, 'z') AND b.v < a.v",
        "b.m BETWEEN a.m AND a.m + 0.5",
        "abs(a.v - b.v) <= 1",
        "abs(a.m - b.m) < 0.3",
        "abs(a.d - b.d) < 0.3",
        "b.t - a.t BETWEEN 1 AND 2",
        "datediff(a.ts, b.ts) BETWEEN 0 AND 1",
        "b.ts - a.ts BETWEEN INTERVAL 2 DAYS AND INTERVAL 3 DAYS",
        "abs((unix_seconds(b.ts) - unix_seconds(a.ts)) / 3600) < 24",
        "b.ts > a.ts AND b.ts < a.ts + INTERVAL 30 HOURS"
      })
  void readsEverySpelling(String condition) {
    for (String type : List.of("FULL", "ANTI")) {
      Comparison.of(join("", type, "a.k <=> b.k AND (" + condition + ")"))
          .with("spark.unskew.forcedSplits", 2)
          .isRewritten(Technique.BAND_INDEX);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ARITHMETIC_OVERFLOW | INNER | b.v >= a.v AND b.v <= a.v + IF(a.id > 200, 9223372036854775807, 1)
          ARITHMETIC_OVERFLOW | INNER | abs(a.v - IF(b.id > 200, -9223372036854775808, b.v)) < 2
          DIVIDE_BY_ZERO      | INNER | b.v >= a.v AND b.v <= a.v + 1 AND 1 / (a.id - b.id) > 0
          DIVIDE_BY_ZERO      | FULL  | b.stop >= a.v AND b.stop <= a.v AND 1 / (IF(b.t = 3, 0, 1) * (a.id + 1)) > 0
          ''                  | INNER | b.v >= a.v AND b.v <= a.v + 1 AND a.id <> b.id AND 1 / (a.id - b.id) > 0 AND 1 / (a.id - b.id) < 9
          ''                  | SEMI  | b.id > a.id - 999 AND 1 / (IF(b.id > 220, 0, 1) * (a.id + 1)) > 0.5 - b.id
          """)
  void failsExactlyWhenSparkDoes(String error, String type, String condition) {
    String sql = join("", type, "a.k = b.k AND " + condition);
    Trial expected = Trial.run(Sessions.plain(), Map.of(), sql);
    Trial actual = Trial.run(UNSPLIT, Map.of(), sql);
    assertThat(expected.error()).isEqualTo(error);
    assertThat(actual.differenceFrom(expected)).isEmpty();
    assertThat(actual.decisions()).anyMatch(Decision::isApplied);
  }

  @Test
  void skipsNoPairThatCouldFailBeforeTheBand() {
    Comparison comparison =
        Comparison.of(join("", "INNER", "a.k = b.k AND 1 / (a.id - b.id - 500) < 9 AND " + BAND))
            .isRewritten();
    assertThat(comparison.plan()).doesNotContain("BandJoin");
  }

  @Test
  void followsADifferenceThatWrapsAround() {
    Comparison.of(
            join(
                "",
                "INNER",
                "a.k = b.k AND (a.t + 2147483600) - (b.t - 60) BETWEEN -2147483647 AND -2147483640"))
        .with("spark.sql.ansi.enabled", false)
        .isRewritten(Technique.BAND_INDEX);
  }

  @Test
  void computesNoColumnForARowThatDoesNotMatch() {
    String sql =
        "SELECT /*+ BROADCAST(b) */ a.*, b.id FROM (SELECT k, v, 1 / (k - 3) AS x FROM facts) a JOIN (SELECT * FROM facts WHERE s = 'hot' AND k * 2 > 9 + t * 0) b ON a.k = b.k AND "
            + BAND;
    assertSameOrder(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM (SELECT a.id, b.id AS other, row_number() OVER (PARTITION BY a.id ORDER BY b.v DESC, b.id) AS n FROM %s a JOIN %s b ON a.k = b.k AND b.v <= a.v) WHERE n = 1",
        "SELECT * FROM (SELECT a.id, b.id AS other, dense_rank() OVER (PARTITION BY a.t ORDER BY b.v) AS n FROM %s a LEFT JOIN %s b ON a.k = b.k AND b.v > a.v AND a.s <> b.s) WHERE n <= 3",
        "SELECT /*+ BROADCAST(b) */ a.id, max(a.t), max_by(b.id, b.ts), max(struct(b.ts, b.id)) FROM %s a LEFT JOIN %s b ON a.k = b.k AND b.ts < a.ts GROUP BY a.id",
        "SELECT a.id, min(b.v) FROM %s a JOIN %s b ON a.k = b.k AND b.v BETWEEN a.v AND a.v + 40 GROUP BY a.id"
      })
  void looksUpOnlyTheNearestMatches(String sql) {
    Comparison.of(sql.formatted(A, B))
        .with("spark.unskew.forcedSplits", 2)
        .isRewritten(Technique.NEAREST_MATCHES);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT a.id, max(b.v), count(*) FROM %s a JOIN %s b ON a.k = b.k AND b.v <= a.v GROUP BY a.id",
        "SELECT a.id, min(b.v) FROM %s a JOIN %s b ON a.k = b.k AND b.v <= a.v GROUP BY a.id",
        "SELECT a.id, b.t, max(b.v) FROM %s a JOIN %s b ON a.k = b.k AND b.v <= a.v GROUP BY a.id, b.t"
      })
  void keepsEveryMatchThatAResultNeeds(String sql) {
    Comparison comparison = Comparison.of(sql.formatted(A, B)).isRewritten(Technique.BAND_INDEX);
    assertThat(comparison.plan()).doesNotContain("nearest matches");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT a.id, b.id AS other FROM e a JOIN e b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + 9",
        "SELECT a.id FROM e a ANTI JOIN e b ON a.k = b.k AND b.ts > a.ts AND b.ts < a.ts + 2",
        "SELECT /*+ BROADCAST(b) */ a.id, b.id AS other FROM e a LEFT JOIN e b ON a.k = b.k AND abs(a.ts - b.ts) < 3",
        "SELECT a.id, b.id AS other FROM e a JOIN e b ON b.ts <= a.ts AND a.ts < b.ts + 2"
      })
  void isChosenForAHotKeyWithNothingForced(String query) {
    String rows =
        "WITH e AS (SELECT id, IF(id % 4 > 0, 2, id) AS k, id * 7919 % 9000 AS ts FROM range(0, 9000, 1, 2)) ";
    Comparison.of(rows + query).with("spark.unskew.force", false).isRewritten(Technique.BAND_INDEX);
  }

  @ParameterizedTest
  @CsvSource({"id DIV 3, 9", "'IF(id % 4 > 0, 2, id)', 5000"})
  void isNotChosenForSmallKeysOrAWideBand(String key, int width) {
    String sql =
        "WITH e AS (SELECT %s AS k, id AS ts FROM range(0, 9000, 1, 2)) SELECT count(*) FROM e a JOIN e b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + %d";
    Comparison comparison =
        Comparison.of(sql.formatted(key, width)).with("spark.unskew.force", false).compare();
    assertThat(comparison.plan()).contains("SortMergeJoin").doesNotContain("BandJoin");
  }

  @Test
  void leavesAColumnLateForTheJoinsThatFollow() {
    assertSameOrder(
        "SELECT /*+ BROADCAST(b, c) */ x FROM (SELECT k, v, t, 1 / (t - 10) AS x FROM facts) a JOIN %s b ON a.k = b.k AND %s JOIN (SELECT id %% 10 AS t FROM range(10)) c ON a.t = c.t"
            .formatted(B, BAND));
  }

  @Test
  void callsAUsersFunctionNoMoreOftenThanSpark() {
    UDF2<Long, Long, Boolean> counted = (a, b) -> CALLS.incrementAndGet() > 0 && (a + b) % 3 == 0;
    List<Long> calls = new ArrayList<>();
    for (SparkSession session : List.of(Sessions.plain(), UNSPLIT)) {
      session.udf().register("counted", counted, DataTypes.BooleanType);
      CALLS.set(0);
      Trial trial =
          Trial.run(
              session,
              Map.of(),
              join("", "SEMI", "a.k = b.k AND " + BAND + " AND counted(a.id, b.id)"));
      assertThat(trial.plan().contains("BandJoin")).isEqualTo(session == UNSPLIT);
      calls.add(CALLS.get());
    }
    assertThat(calls.get(1)).isPositive().isEqualTo(calls.get(0));
  }

  @ParameterizedTest
  @CsvSource({"/*+ MERGE(b) */, a.k = b.k AND", "/*+ SHUFFLE_REPLICATE_NL(b) */, ''"})
  void freesItsMemoryAfterEachPartitionOfATask(String hint, String keys) {
    String sql =
        "SELECT %s a.id FROM (SELECT id, id %% 2 AS k FROM range(0, 40, 1, 2)) a JOIN (SELECT id, id %% 4 AS k FROM range(0, 20000, 1, 2)) b ON %s b.id BETWEEN a.id AND a.id + 2";
    Dataset<Row> joined =
        Sessions.with(UNSPLIT, Map.of(), () -> UNSPLIT.sql(sql.formatted(hint, keys)));
    List<Long> held =
        joined
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitions(rows -> {
              rows.forEachRemaining(row -> {});
              return List.of(
                      TaskContext.get().taskMemoryManager().getMemoryConsumptionForThisTask())
                  .iterator();
            })
            .collect();
    assertThat(joined.queryExecution().executedPlan().toString()).contains("BandJoin");
    assertThat(held).containsOnly(0L);
  }
}
