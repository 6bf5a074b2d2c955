package io.unskew.window;

import static io.unskew.decision.Technique.ATTACHED_AGGREGATE;
import static io.unskew.decision.Technique.ORDER_RANGES;
import static io.unskew.decision.Technique.SERIAL_CARRY;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each family of window function, with a hot key and with no key. */
@ManyCases
class WindowTest {
  private static void assertRanged(String functions, String order, Technique... techniques) {
    for (String partition : List.of("PARTITION BY k", "")) {
      String window = "%s ORDER BY %s".formatted(partition, order);
      Comparison.of("SELECT id, %s FROM facts".formatted(functions.replace("@", window)))
          .with("spark.unskew.forcedSplits", 7)
          .isRewritten(techniques.length == 0 ? new Technique[] {ORDER_RANGES} : techniques);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "row_number() OVER (@), ntile(7) OVER (@), ntile(500) OVER (@)",
        "sum(v) OVER (@ ROWS UNBOUNDED PRECEDING), avg(m) OVER (@), max(s) OVER (@), max_by(id, v) OVER (@)",
        "sum(v) OVER (@ ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING), count(v) OVER (@ ROWS BETWEEN UNBOUNDED PRECEDING AND 40 FOLLOWING)",
        "last(v, true) OVER (@), first(v, true) OVER (@), last(v) OVER (@), collect_list(t) OVER (@)",
        "first(v, true) OVER (@ ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), sum(f) OVER (@ ROWS BETWEEN 3 PRECEDING AND UNBOUNDED FOLLOWING)",
        "lag(v) OVER (@), lead(v, 2, -id) OVER (@), lag(id, 90) OVER (@), lead(id, 1000) OVER (@)",
        "lag(v, 2) IGNORE NULLS OVER (@), lead(IF(v > 65, v, NULL), 3) IGNORE NULLS OVER (@)",
        "sum(f) OVER (@ ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING), min(v) OVER (@ ROWS BETWEEN 50 FOLLOWING AND 60 FOLLOWING)",
        "last(v) OVER (@ ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING), percentile(v, 0.5) OVER (@ ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
      })
  void splitsPositionalFunctions(String functions) {
    assertRanged(functions, "t DESC NULLS FIRST, id");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          true  | v           | facts
          true  | tinyint(t)  | facts
          true  | v           | (SELECT * FROM facts JOIN (SELECT w FROM dims GROUP BY w) ON v = w)
          true  | v, t        | facts
          true  | s           | facts
          false | d            | facts
          false | v           | (SELECT * FROM facts SORT BY f)
          """)
  void radixSortsColdPartitions(boolean radix, String keys, String from) {
    String sql = "SELECT id, sum(id) OVER (PARTITION BY %s ORDER BY k, id) FROM %s";
    String plan =
        Comparison.of(sql.formatted(keys, from))
            .with("spark.sql.shuffle.partitions", 8)
            .isRewritten()
            .plan();
    String coldBranch = plan.substring(0, plan.indexOf("RangeWindow"));
    assertThat(coldBranch.contains("SortTies")).as(plan).isEqualTo(radix);
  }

  @Test
  void coldKeysKeepSparksOrderOfTiesBesideNulls() {
    // Only the keys in the partition of NULL have ties, and the other two partitions are hot.
    String sql =
        """
        SELECT id, row_number() OVER (PARTITION BY k ORDER BY IF(isCold, id % 2, id)) FROM (
          SELECT *, pmod(hash(k), 3) = pmod(hash(NULL), 3) AS isCold FROM (
            SELECT id, CASE id % 30 WHEN 3 THEN NULL ELSE -9223372036854775808 + id % 30 END AS k
            FROM range(0, 3000, 1, 2)))
        WHERE id < 300 OR NOT isCold
        """;
    String plan = Comparison.of(sql).isRewritten().plan();
    assertThat(plan.substring(0, plan.indexOf("RangeWindow"))).contains("SortTies");
  }

  @ParameterizedTest
  @ValueSource(strings = {"t", "t DESC", "t NULLS LAST", "d", "s DESC, k2", "k2 * 0"})
  void splitsTies(String order) {
    assertRanged(
        "rank() OVER (@), dense_rank() OVER (@), percent_rank() OVER (@), cume_dist() OVER (@), sum(v) OVER (@), sum(m) OVER (@)",
        order);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "t | 3 PRECEDING AND 2 FOLLOWING",
        "t DESC | CURRENT ROW AND 5 FOLLOWING",
        "v NULLS LAST | UNBOUNDED PRECEDING AND 7 PRECEDING",
        "t, k2 | CURRENT ROW AND UNBOUNDED FOLLOWING",
        "d | 1.5 PRECEDING AND CURRENT ROW",
        "m DESC | 2 FOLLOWING AND 4.25 FOLLOWING",
        "ts | INTERVAL 2 DAYS PRECEDING AND CURRENT ROW",
        "ts | CURRENT ROW AND INTERVAL 1 MONTH FOLLOWING",
        "ts DESC | INTERVAL 1 MONTH PRECEDING AND INTERVAL 1 MONTH FOLLOWING",
        "date(ts) | 3 PRECEDING AND 1 PRECEDING"
      })
  void splitsRangeFrames(String order, String frame) {
    assertRanged("sum(id) OVER (@ RANGE BETWEEN %s)".formatted(frame), order);
  }

  @Test
  void sortsARunOfTiesThatIsTooLongToHold() {
    Comparison.of(
            "SELECT sum(xxhash64(id, n) % 1000) FROM (SELECT id, row_number() OVER (ORDER BY t, x) AS n FROM"
                + " (SELECT id, id % 2 AS t, xxhash64(id) AS x FROM range(0, 200000, 1, 2)))")
        .with("spark.unskew.forcedSplits", 2)
        .isRewritten(ORDER_RANGES);
  }

  @Test
  void followsBoundsThatWrapAround() {
    Comparison.of(
            "SELECT id, count(*) OVER (ORDER BY x RANGE BETWEEN 3 PRECEDING AND 9 FOLLOWING)"
                + " FROM (SELECT id, 2147483647 - t AS x FROM facts)")
        .with("spark.sql.ansi.enabled", false)
        .with("spark.unskew.forcedSplits", 40)
        .isRewritten(ORDER_RANGES);
  }

  @Test
  void keepsEveryBitOfFloatingPointSums() {
    assertRanged(
        "sum(f) OVER (@), avg(f) OVER (@), stddev(f) OVER (@), nth_value(v, 40) IGNORE NULLS OVER (@), nth_value(v, 2) OVER (@ ROWS UNBOUNDED PRECEDING)",
        "id",
        SERIAL_CARRY);
  }

  @Test
  void raisesNoOverflowInTheShortenedFrameOfABorrowedRow() {
    // Groups of (-, +, +, -). A frame that starts with a group never overflows.
    String sum =
        "SELECT id, sum(IF(id %% 4 IN (1, 2), 1, -1) * 9000000000000000000) OVER"
            + " (ORDER BY id DIV 4 * 10 + id %% 4 RANGE %d PRECEDING) FROM facts";
    for (int reach : List.of(15, 25, 35, 45)) {
      Comparison.of(sum.formatted(reach)).isRewritten(ORDER_RANGES);
    }
    Comparison.of(sum.formatted(1)).failingWith("ARITHMETIC_OVERFLOW").isRewritten(ORDER_RANGES);
  }

  @Test
  void overflowsExactlyWhenSparkDoes() {
    String sum = "SELECT id, sum(CASE %s ELSE 0 END) OVER (ORDER BY id) FROM facts";
    String big = "9000000000000000000";
    Comparison.of(
            sum.formatted("WHEN id = 0 THEN -%1$s WHEN id IN (200, 201) THEN %1$s".formatted(big)))
        .isRewritten(ORDER_RANGES);
    Comparison.of(
            sum.formatted("WHEN id IN (0, 200) THEN %1$s WHEN id = 201 THEN -%1$s".formatted(big)))
        .failingWith("ARITHMETIC_OVERFLOW")
        .isRewritten(ORDER_RANGES);
    Comparison.of(
            "SELECT id, try_sum(IF(id < 100, -%1$s, %1$s) * int(id IN (0, 200, 201, 230))) OVER (ORDER BY id) FROM facts"
                .replace("%1$s", big))
        .isRewritten(SERIAL_CARRY);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "PARTITION BY k",
        "PARTITION BY s, d",
        "",
        "PARTITION BY k ORDER BY t ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
      })
  void attachesAggregatesOfTheWholePartition(String window) {
    Comparison comparison =
        Comparison.of(
                "SELECT id, sum(m) OVER w, max(s) OVER w, percentile(v, 0.5) OVER w, size(collect_set(t) OVER w) FROM facts WINDOW w AS (%s)"
                    .formatted(
                        window.isEmpty()
                            ? "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
                            : window))
            .isRewritten(ATTACHED_AGGREGATE);
    assertThat(comparison.plan()).doesNotContain("RangeWindow");
  }

  @Test
  void sortsOnceForStackedWindows() {
    Comparison comparison =
        Comparison.of(
                """
                SELECT id, sum(fresh) OVER (PARTITION BY k ORDER BY ts, id)
                FROM (SELECT *, IF(lag(t) OVER (PARTITION BY k ORDER BY ts, id) = t, 0, 1) AS fresh FROM facts)
                """)
            .isRewritten(ORDER_RANGES);
    assertThat(comparison.plan()).containsOnlyOnce("by range of");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, rank() OVER (PARTITION BY k ORDER BY t), lag(id) OVER (PARTITION BY k ORDER BY ts, id) FROM facts",
        "SELECT id, rank() OVER (PARTITION BY k, k2 ORDER BY t), count(*) OVER (PARTITION BY k) FROM facts",
        "SELECT id, rank() OVER (PARTITION BY s, d ORDER BY t) FROM facts",
        "SELECT id FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY t) r FROM facts) WHERE r < 30",
        "SELECT k, r, count(*) FROM (SELECT k, dense_rank() OVER (PARTITION BY k ORDER BY t) r FROM facts) GROUP BY k, r",
        "SELECT k, collect_list(n), sum(f) FROM (SELECT k, f, lag(id) OVER (PARTITION BY k ORDER BY ts, id) n FROM facts) GROUP BY k",
        "SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY k2) n FROM facts)"
      })
  void splitsWindowsAmongOtherOperators(String sql) {
    // Spark 4.3 turns this on; SparkLinesTest covers that.
    Comparison.of(sql)
        .with("spark.sql.execution.replaceHashWithSortAgg", false)
        .isRewritten(ORDER_RANGES);
  }

  @Test
  void keepsAnOrderByThatSparkFoundRedundant() {
    Comparison.of("SELECT id, row_number() OVER (ORDER BY ts, id) FROM facts ORDER BY ts, id")
        .inOrder()
        .isRewritten(ORDER_RANGES);
  }

  @Test
  void keepsAnOrderByOnAnotherColumn() {
    Comparison.of("SELECT id, rank() OVER (ORDER BY t) AS r FROM facts ORDER BY r DESC, id")
        .inOrder()
        .isRewritten(ORDER_RANGES);
  }

  @Test
  void restoresARepartitionThatReachesTheResult() {
    Comparison.of(
            "SELECT id, rank() OVER (PARTITION BY k ORDER BY t) FROM (SELECT /*+ REPARTITION(k) */ * FROM facts)")
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  @Test
  void verifiesAnOrderThatCouldChange() {
    Comparison.of(
            "SELECT id, rank() OVER (PARTITION BY k ORDER BY r) FROM (SELECT *, rand(1) AS r FROM facts)")
        .isVerified();
  }
}
