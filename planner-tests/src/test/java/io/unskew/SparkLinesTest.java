package io.unskew;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.unskew.decision.Decision;
import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.Sessions;
import java.util.function.Function;
import org.apache.spark.util.VersionUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One case for each place where Unskew leans on something that differs between Spark releases. */
class SparkLinesTest {
  private static final String REPARTITIONED = "(SELECT /*+ REPARTITION(k) */ * FROM facts)";

  private static void assumeSparkAtLeast(int major, int minor) {
    String version = Sessions.plain().version();
    assumeTrue(
        VersionUtils.majorVersion(version) * 100 + VersionUtils.minorVersion(version)
            >= major * 100 + minor,
        "This Spark does not have the feature");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        // Aggregate buffers are read in place. From 4.2, a set holds the bits of its doubles.
        "PARALLEL_SELECTION | SELECT median(d), percentile(m, array(0.1, 0.9), k2) FROM facts",
        "VALUE_HASH | SELECT mode(t), mode(s), mode(IF(v > 0, double('NaN'), f)) FROM facts",
        "VALUE_HASH | SELECT size(collect_set(v)), size(collect_set(d)), size(collect_set(float(d))), size(collect_set(array(d))), sort_array(collect_set(f)), sort_array(collect_set(binary(s))) FROM facts",
        // From 4.3, the two phases of these are one operator.
        "SALTED_AGGREGATE | SELECT k, sum(w), count(DISTINCT t) FROM facts JOIN dims USING (k) GROUP BY k",
        "PARALLEL_SELECTION | SELECT k, median(v), size(collect_set(t)), max(name) FROM facts JOIN dims USING (k) GROUP BY k",
        "MATCH_PASS | SELECT * FROM facts f FULL JOIN facts g ON f.k = g.k AND f.v > g.v + 90",
        // 4.1 renamed the addition of an interval.
        "ORDER_RANGES | SELECT id, rank() OVER (ORDER BY ts), sum(v) OVER (ORDER BY ts RANGE INTERVAL 2 DAYS PRECEDING) FROM facts",
        "SERIAL_CARRY | SELECT id, sum(f) OVER w, lag(v) IGNORE NULLS OVER w FROM facts WINDOW w AS (PARTITION BY k ORDER BY id)",
        "ATTACHED_AGGREGATE | SELECT id, sum(m) OVER (PARTITION BY k) FROM facts"
      })
  void splits(Technique technique, String sql) {
    Comparison.of(sql).isRewritten(technique);
  }

  /** On 3.5.0 a planner strategy must notice the repartition, before Spark deletes it. */
  @Test
  void seesARepartitionThatSparkDeletes() {
    Comparison.of("SELECT /*+ REPARTITION(k) */ * FROM facts JOIN dims USING (k) LIMIT 1000")
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  /** Spark's MERGE gives its target this column, and counts each row's matches in one task. */
  @Test
  void keepsTheMatchesOfAMergeTargetTogether() {
    String join =
        "SELECT * FROM (SELECT k, monotonically_increasing_id() AS __row_id FROM %s) JOIN %s USING (k)";
    Comparison.of(join.formatted("dims", "facts")).isRewritten(Technique.UNMATCHED_APART);
    Comparison.of(join.formatted("facts", "dims")).isRewritten(Technique.REPLICATED_SIDE);
  }

  /** The default from 4.3. The aggregate then needs its keys in order, which ranges do not give. */
  @Test
  void keepsTheOrderOfAnAggregateThatSparkMadeSortBased() {
    Comparison.of(
            "SELECT k, sum(f), max(n) FROM (SELECT k, f, lag(id) OVER (PARTITION BY k ORDER BY ts, id) n FROM facts) GROUP BY k")
        .with("spark.sql.execution.replaceHashWithSortAgg", true)
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void dividesSetsThatKeepNulls() {
    assumeSparkAtLeast(4, 2);
    Comparison.of(
            "SELECT size(collect_set(v) RESPECT NULLS), sort_array(collect_set(t) RESPECT NULLS), size(collect_set(d) RESPECT NULLS) FROM facts")
        .isRewritten(Technique.VALUE_HASH);
  }

  @Test
  void findsTheModeOfBinaryValuesAndZeros() {
    assumeSparkAtLeast(4, 3);
    Comparison.of(
            "SELECT mode(binary(s)), mode(IF(v > 40, 1D, IF(id % 2 = 0, 0.0D, -0.0D))), mode(array(IF(v > 0, -0.0D, f))) FROM facts")
        .isRewritten(Technique.VALUE_HASH);
  }

  /** A tree adds a frame's values in blocks that are counted from the partition's first row. */
  @Test
  void leavesMovingSumsToASegmentTree() {
    assumeSparkAtLeast(4, 2);
    String sql =
        "SELECT id, %s OVER (ORDER BY id ROWS BETWEEN 90 PRECEDING AND 3 FOLLOWING) FROM facts";
    String tree = "spark.sql.window.segmentTree.";
    Function<String, Comparison> moving =
        function ->
            Comparison.of(sql.formatted(function))
                .with(tree + "enabled", true)
                .with(tree + "blockSize", 16)
                .with(tree + "minPartitionRows", 1);
    moving.apply("sum(f)").isDeclined(Reason.UNSUPPORTED_FUNCTION);
    moving.apply("max(f)").isRewritten(Technique.ORDER_RANGES);
  }

  @ParameterizedTest
  @ValueSource(strings = {"facts", REPARTITIONED})
  void leavesAShuffleThatSpreadsNullKeys(String left) {
    assumeSparkAtLeast(4, 3);
    Comparison comparison =
        Comparison.of(
                "SELECT f.k, count(*), sum(w) FROM %s f FULL JOIN dims d ON f.k = d.k GROUP BY f.k"
                    .formatted(left))
            .with("spark.sql.shuffle.spreadNullJoinKeys.enabled", true)
            .isDeclined(Reason.UNSUPPORTED_SHUFFLE);
    assertThat(comparison.plan()).containsIgnoringCase("NullAwareHashPartitioning");
  }

  @Test
  void splitsAnAggregateWithNoPartialPhase() {
    assumeSparkAtLeast(4, 3);
    Comparison.of("SELECT k, sum(v), median(t), size(collect_set(s)) FROM facts GROUP BY k")
        .with("spark.sql.execution.bypassPartialAggregation", true)
        .isRewritten(Technique.SALTED_AGGREGATE);
  }

  @Test
  void splitsAJoinThatSparkTurnedIntoAHashJoin() {
    Comparison comparison =
        Comparison.of(
                "SELECT k, count(*), max(name) FROM facts LEFT JOIN dims USING (k) GROUP BY k")
            .with("spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", "64m")
            .isRewritten(Technique.MAP_RANGES);
    assertThat(comparison.plan()).doesNotContain("SortMergeJoin");
  }

  /** The hash join of early patches would drop some of them (SPARK-52873). */
  @Test
  void keepsRowsWithEqualKeysThatAConditionTellsApart() {
    Comparison.of(
            "SELECT a.id FROM facts a SEMI JOIN facts b ON a.id % 3 = b.id % 3 AND b.id > a.id")
        .isRewritten(Technique.MAP_RANGES);
  }

  @Test
  void givesNoRangeFewerRowsThanAnOffsetWhoseDefaultIsAColumn() {
    Comparison.of(
            "SELECT id, lag(v, 9, id) IGNORE NULLS OVER (ORDER BY id) FROM facts WHERE id < 30")
        .with("spark.unskew.forcedSplits", 15)
        .isRewritten(Technique.ORDER_RANGES);
    Comparison.of("SELECT id, lag(v, 9, id) OVER (ORDER BY id) FROM facts WHERE id < 30")
        .with("spark.unskew.forcedSplits", 15)
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void reportsACollatedJoinKeyAsText() {
    assumeSparkAtLeast(4, 0);
    String side =
        "(SELECT id, collate(IF(id % 9 > 0, 'hot', string(id)), 'UNICODE_CI') AS s FROM facts)";
    Decision decision =
        Comparison.of(
                "SELECT a.id FROM %1$s a JOIN %1$s b ON a.s = b.s AND b.id < 3".formatted(side))
            .isRewritten()
            .decisions()
            .get(0);
    assertThat(decision.subject().keyColumns()).containsExactly("s");
    assertThat(decision.skew().hotKeys().get(0).value()).isEqualTo("hot");
  }
}
