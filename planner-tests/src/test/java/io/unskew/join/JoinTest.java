package io.unskew.join;

import static io.unskew.decision.Technique.MAP_RANGES;
import static io.unskew.decision.Technique.MATCH_PASS;
import static io.unskew.decision.Technique.REPLICATED_SIDE;
import static io.unskew.decision.Technique.ROW_HASH;
import static io.unskew.decision.Technique.TILES;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import io.unskew.testing.Sessions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Joins of every type and shape. */
@ManyCases
class JoinTest {
  private static final AtomicLong CALLS = new AtomicLong();
  private static final String FACTS = "(SELECT k, v AS x, s FROM facts)";
  private static final String DIMS = "(SELECT k, w AS x, name FROM dims)";

  /** Has rows when it is shuffled and none at the join, so Spark cannot prune the join. */
  private static final String EMPTY =
      "(SELECT k, max(w) AS x FROM dims GROUP BY k HAVING max(w) > 1000)";

  static Stream<Arguments> joins() {
    List<Arguments> cases = new ArrayList<>();
    List<List<String>> sides =
        List.of(
            List.of(FACTS, DIMS),
            List.of(DIMS, FACTS),
            List.of(FACTS, FACTS),
            List.of(FACTS, EMPTY),
            List.of(EMPTY, FACTS));
    for (String type : List.of("INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "EXISTS")) {
      for (List<String> pair : sides) {
        for (String condition : List.of("", " AND l.x > r.x + 10")) {
          cases.add(Arguments.of(join(type, pair.get(0), pair.get(1), "l.k = r.k" + condition)));
        }
      }
    }
    return cases.stream();
  }

  private static String join(String type, String left, String right, String on) {
    return type.equals("EXISTS")
        ? "SELECT * FROM %s l WHERE l.x = 1 OR EXISTS (SELECT 1 FROM %s r WHERE %s)"
            .formatted(left, right, on)
        : "SELECT * FROM %s l %s JOIN %s r ON %s".formatted(left, type, right, on);
  }

  @ParameterizedTest
  @MethodSource("joins")
  void splitsEveryTypeWhicheverSideIsHot(String sql) {
    Comparison.of(sql).isRewritten(MAP_RANGES);
  }

  @ParameterizedTest
  @ValueSource(strings = {"INNER", "LEFT", "RIGHT", "FULL"})
  void splitsShuffledHashJoinsAndMatchesNullSafeKeys(String type) {
    String sql = join(type, FACTS, FACTS, "l.k <=> r.k AND l.x > r.x + 60");
    Comparison.of(sql.replaceFirst("SELECT", "SELECT /*+ SHUFFLE_HASH(r) */")).isRewritten(TILES);
  }

  @ParameterizedTest
  @ValueSource(strings = {"d", "s", "m", "array(k, k2)", "struct(s, d)", "CAST(s AS BINARY)"})
  void keepsSparksKeyEquality(String key) {
    String side = "(SELECT %s AS k, id AS x, map(1, v) AS payload FROM facts)".formatted(key);
    Comparison.of(join("FULL", side, side, "l.k = r.k AND l.x = r.x + 3")).isRewritten(MATCH_PASS);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM facts f JOIN dims a ON f.k = a.k LEFT JOIN dims b ON f.k = b.k",
        "SELECT a.name, f.id, g.id FROM dims a LEFT JOIN facts f ON a.k = f.k AND f.v > 60"
            + " LEFT JOIN facts g ON a.k = g.k AND g.v < -20",
        "SELECT * FROM facts f JOIN (SELECT k, max(name) FROM dims GROUP BY k) d ON f.k = d.k",
        "SELECT * FROM (SELECT /*+ REPARTITION(k) */ * FROM facts) f JOIN dims d ON f.k = d.k",
        "SELECT id, w, rank() OVER (PARTITION BY d.k ORDER BY t) FROM facts f JOIN dims d ON f.k = d.k",
        "SELECT /*+ BROADCAST(b) */ f.k, count(*) FROM facts f JOIN dims a ON f.k = a.k"
            + " JOIN dims b ON f.t = b.k GROUP BY f.k",
        "SELECT * FROM facts a JOIN facts b ON a.s = b.s AND a.k2 = b.k2 AND a.id = b.id - b.t",
        "SELECT f.k, e, count(*) FROM facts f JOIN dims d ON f.k = d.k"
            + " LATERAL VIEW explode(array(t, k2)) x AS e GROUP BY f.k, e",
        "SELECT k, count(*) FROM (SELECT f.k FROM facts f JOIN dims d ON f.k = d.k"
            + " UNION ALL SELECT k FROM dims) GROUP BY k"
      })
  void splitsShapesThatSparkRejects(String sql) {
    Comparison.of(sql).isRewritten(MAP_RANGES);
  }

  @ParameterizedTest
  @CsvSource({"'', SortMergeJoin", "/*+ SHUFFLE_HASH(r) */, ShuffledHashJoin"})
  void searchesTheWholeOtherSideInSparksOwnWayForAnEarlyExit(String hint, String method) {
    String sql = join("ANTI", FACTS, FACTS, "l.k <=> r.k AND l.x + r.x > 120");
    String plan =
        Comparison.of(sql.replaceFirst("SELECT", "SELECT " + hint))
            .isRewritten(REPLICATED_SIDE)
            .plan();
    assertThat(plan.lines().filter(line -> line.contains("LeftAnti")))
        .hasSize(2)
        .allMatch(line -> line.contains(method));
  }

  @ParameterizedTest
  @ValueSource(strings = {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "EXISTS"})
  void runsAUsersFunctionInTheConditionOnceForEachPair(String type) {
    UDF2<Long, Long, Boolean> counted =
        (a, b) -> CALLS.incrementAndGet() > 0 && a != null && b != null && a > b + 30;
    Sessions.inBoth(session -> session.udf().register("counted", counted, DataTypes.BooleanType));
    for (List<String> sides : List.of(List.of(FACTS, DIMS), List.of(DIMS, FACTS))) {
      String sql = join(type, sides.get(0), sides.get(1), "l.k = r.k AND counted(l.x, r.x)");
      CALLS.set(0);
      Sessions.plain().sql(sql).collect();
      long plain = CALLS.getAndSet(0);
      Comparison comparison = Comparison.of(sql);
      if (type.equals("FULL")) {
        comparison.isDeclined(Reason.NON_DETERMINISTIC);
      } else {
        comparison.isRewritten(MAP_RANGES);
      }
      // An early exit may find its match a little sooner or later.
      assertThat(CALLS.get())
          .as("the calls of both runs")
          .isBetween(19 * plain / 10, 21 * plain / 10);
    }
  }

  @Test
  void slicesWhatOneMapTaskWrote() {
    String oneTask = "(SELECT /*+ COALESCE(1) */ k, v AS x, id FROM facts)";
    Comparison.of(join("FULL", oneTask, DIMS, "l.k = r.k")).isRewritten(ROW_HASH);
  }

  @Test
  void slicesOnlyByColumnsThatCannotChange() {
    String random = "(SELECT /*+ COALESCE(1) */ k + floor(rand(1)) AS k FROM facts)";
    Comparison.of(join("LEFT", random, "(SELECT DISTINCT k FROM dims)", "l.k = r.k"))
        .isDeclined(Reason.INDIVISIBLE);
  }

  @Test
  void splitsAShuffleAgainstABucketedTable(@TempDir Path directory) {
    Sessions.inBoth(session ->
        session
            .table("dims")
            .write()
            .mode("overwrite")
            .option("path", directory.toString())
            .bucketBy(4, "k")
            .saveAsTable("bucketed"));
    for (String type : List.of("INNER", "FULL")) {
      Comparison comparison =
          Comparison.of(join(type, FACTS, "bucketed", "l.k = r.k")).isRewritten(REPLICATED_SIDE);
      assertThat(comparison.plan()).contains("Bucketed: true");
    }
  }

  @Test
  void splitsTheStreamedSideOfAJoinThatBecameABroadcast() {
    Comparison comparison =
        Comparison.of(join("LEFT", FACTS, DIMS, "l.k = r.k"))
            .with("spark.sql.adaptive.autoBroadcastJoinThreshold", "1m")
            .with("spark.sql.adaptive.localShuffleReader.enabled", false)
            .isRewritten(MAP_RANGES);
    assertThat(comparison.plan()).contains("BroadcastHashJoin").doesNotContain("SortMergeJoin");
  }

  @ParameterizedTest
  @ValueSource(strings = {"INNER", "LEFT", "RIGHT"})
  void worksOnAJoinThatSparkHasSplitItself(String type) {
    Comparison comparison =
        Comparison.of(join(type, FACTS, FACTS, "l.k = r.k AND l.x > r.x + 80"))
            .with("spark.sql.shuffle.partitions", 20)
            .with("spark.sql.adaptive.forceOptimizeSkewedJoin", true)
            .with("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "100")
            .with("spark.sql.adaptive.skewJoin.skewedPartitionFactor", "1")
            .with("spark.sql.adaptive.advisoryPartitionSizeInBytes", "400")
            .isRewritten(MAP_RANGES);
    assertThat(comparison.plan()).contains("skewed");
  }

  @Test
  void findsTheHotKeyAmongThousandsOfPartitions() {
    Comparison comparison =
        Comparison.of(join("INNER", FACTS, DIMS, "l.k = r.k"))
            .with("spark.sql.shuffle.partitions", 2500)
            .isRewritten(MAP_RANGES);
    assertThat(comparison.decisions().get(0).skew().hotKeys().get(0).value()).isEqualTo("7");
  }

  @Test
  void doesNotSortTheHotSideAgainstASmallOne() {
    String plan = Comparison.of(join("LEFT", FACTS, DIMS, "l.k = r.k")).isRewritten().plan();
    assertThat(plan.substring(plan.indexOf("ShuffledHashJoin"))).doesNotContain("Sort");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          false | SELECT * FROM facts JOIN dims a USING (k) LEFT JOIN dims b USING (k)
          false | SELECT k, count(DISTINCT v) FROM facts JOIN dims USING (k) GROUP BY k
          true  | SELECT * FROM facts FULL JOIN dims USING (k)
          true  | SELECT k, max(name) FROM facts JOIN dims USING (k) GROUP BY k
          true  | SELECT k, sum(double(v)) FROM facts JOIN dims USING (k) GROUP BY k
          true  | SELECT * FROM facts JOIN dims USING (k) SORT BY k
          """)
  void sortsColdPartitionsOnlyWhereThatServesSomething(boolean sorts, String sql) {
    String plan = Comparison.of(sql).with("spark.sql.shuffle.partitions", 8).isRewritten().plan();
    // The cold branch is printed first.
    String firstJoin =
        plan.lines().filter(line -> line.matches(".*(Hash|Merge)Join.*")).findFirst().orElseThrow();
    assertThat(firstJoin).contains(sorts ? "SortMergeJoin" : "ShuffledHashJoin");
  }

  @Test
  void restoresALayoutThatTheQueryAskedFor() {
    Comparison.of("SELECT /*+ REPARTITION(k) */ * FROM facts JOIN dims USING (k) LIMIT 1000")
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  @Test
  void verifiesRowsThatCouldChangeBetweenTwoPasses() {
    String sampled = "(SELECT k, v AS x FROM facts WHERE rand(1) < 0.9)";
    Comparison.of(join("LEFT", DIMS, sampled, "l.k = r.k")).isVerified();
  }

  @Test
  void doesNotRunAUsersFunctionAgainOnAReplicatedSide() {
    UDF1<Long, Long> same = value -> value;
    Sessions.inBoth(session -> session.udf().register("same", same, DataTypes.LongType));
    String computed = "(SELECT k, same(max(w)) AS x FROM dims GROUP BY k)";
    Comparison.of(join("LEFT", FACTS, computed, "l.k = r.k")).isDeclined(Reason.NON_DETERMINISTIC);
    Comparison.of("SELECT /*+ SHUFFLE_HASH(r) */ * FROM facts l JOIN dims r ON l.k = same(r.k)")
        .isDeclined(Reason.NON_DETERMINISTIC);
  }

  @Test
  void doesNotCopyANonDeterministicExpressionIntoTwoBranches() {
    Comparison.of(
            "SELECT k, count(DISTINCT n) FROM (SELECT k, monotonically_increasing_id() AS n"
                + " FROM facts JOIN dims USING (k)) GROUP BY k")
        .isDeclined(Reason.NON_DETERMINISTIC);
  }

  /** A hash table is freed when its task ends, and a coalesced task runs every piece. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT /*+ COALESCE(2) */ id, w FROM facts JOIN dims USING (k)",
        "SELECT /*+ COALESCE(2) */ id, w FROM facts FULL JOIN dims USING (k)",
        "SELECT /*+ COALESCE(2) */ id, sum(v) OVER (PARTITION BY k) FROM facts"
      })
  void hashesNothingWhereOneTaskRunsManyPieces(String sql) {
    assertThat(Comparison.of(sql).isRewritten().plan()).doesNotContain("ShuffledHashJoin");
  }

  @Test
  void thePiecesUnderACoalesceToOneHaveTasksOfTheirOwn() {
    Comparison.of("SELECT /*+ COALESCE(1) */ id, w FROM facts JOIN dims USING (k)")
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  @ParameterizedTest
  @ValueSource(strings = {"EXCEPT", "INTERSECT"})
  void oneMatchDecidesForAllIdenticalRows(String operator) {
    String rows = "SELECT IF(id %% 20 < 19, NULL, id %% %d) FROM range(0, 2000, 1, 4)";
    Comparison.of(rows.formatted(500) + " " + operator + " " + rows.formatted(100))
        .isRewritten(Technique.DISTINCT_KEYS);
  }
}
