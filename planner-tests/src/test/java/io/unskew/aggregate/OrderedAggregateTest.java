package io.unskew.aggregate;

import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Aggregates that depend on an order which the query gives the rows. */
@ManyCases
class OrderedAggregateTest {
  private static final String SORTED = "(SELECT * FROM facts DISTRIBUTE BY k SORT BY f, id)";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, visit, first(s), last(s), count(*) FROM (SELECT k, s, sum(int(id % 9 = 0)) OVER (PARTITION BY k ORDER BY f, id) AS visit FROM facts) GROUP BY k, visit",
        "SELECT k, first(s, true), last(id * n) FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY f, id) AS n FROM facts) GROUP BY k",
        "SELECT k, first(id), last(v, true) FROM " + SORTED + " GROUP BY k",
        "SELECT k, k2, first(s), max_by(id, t) FROM " + SORTED + " GROUP BY k, k2"
      })
  void mergesSortedRangesInOrder(String sql) {
    Comparison.of(sql)
        .with("spark.unskew.forcedSplits", 7)
        .isRewritten(Technique.ORDER_RANGES, Technique.SALTED_AGGREGATE);
  }

  @Test
  void sortsInParallelUnderAListOrAFloatingPointSum() {
    Comparison.of("SELECT k, collect_list(id) FROM " + SORTED + " GROUP BY k")
        .isRewritten(Technique.ORDER_RANGES, Technique.RESTORED_LAYOUT);
    Comparison.of("SELECT k, sum(f), first(id) FROM " + SORTED + " GROUP BY k")
        .isRewritten(Technique.ORDER_RANGES);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, sort_array(collect_list(struct(t, s, id))) FROM facts GROUP BY k",
        "SELECT k, sort_array(collect_list(d), false), count(*) FROM facts GROUP BY k",
        "SELECT k, sort_array(collect_list(concat(s, name))) FROM facts JOIN dims USING (k) GROUP BY k"
      })
  void sortsAListInRuns(String sql) {
    Comparison.of(sql).isRewritten(Technique.SORTED_RUNS);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "count(*), sum(t), max(s) FROM facts GROUP BY k, session_window(ts, '6 hours')",
        "sum(f), avg(v) FROM facts GROUP BY k, session_window(ts + make_dt_interval(0, 0, 0, id), '30 hours')",
        "count(*) FROM facts GROUP BY k, s, session_window(ts, IF(id % 40 = 0, '9 days', '1 hour'))"
      })
  void mergesSessionsAcrossRanges(String query) {
    Comparison.of("SELECT k, session_window, " + query)
        .with("spark.unskew.forcedSplits", 9)
        .isRewritten(Technique.ORDER_RANGES);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT sum(v) FROM %s GROUP BY k, session_window(timestamp_seconds(id), '1 hour')",
        "SELECT first(id), sum(v) FROM (SELECT * FROM %s DISTRIBUTE BY k SORT BY id) GROUP BY k"
      })
  void raisesNoOverflowOfOneRangeAlone(String sql) {
    String rows =
        "(SELECT id, id DIV 999 AS k, IF(id = 0, -1, IF(id > 197, 1, 0)) * 9223372036854775807L AS v FROM range(0, 200, 1, 4))";
    Comparison.of(sql.formatted(rows)).isRewritten(Technique.ORDER_RANGES);
  }
}
