package io.unskew.aggregate;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Percentiles, modes, sets and lists whose values are kept in arrays. */
@ManyCases
class UnboxedValuesTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "v",
        "t - 12",
        "m",
        "f",
        "d",
        "IF(d = 0, -0.0D, d)",
        "make_dt_interval(0, t)",
        "IF(id < 0, v, NULL)"
      })
  void givesSparksPercentiles(String value) {
    String sql =
        "SELECT s, percentile(%1$s, array(0, 0.1, 0.5, 0.97, 1)), percentile_disc(0.3) WITHIN GROUP (ORDER BY %1$s DESC), count(*) FROM facts GROUP BY s";
    Comparison.of(sql.formatted(value)).isRewritten(Technique.UNBOXED_VALUES);
  }

  @ParameterizedTest
  @ValueSource(strings = {"v", "t - 12", "m", "ts", "date(ts)"})
  void givesSparksSetsAndLists(String value) {
    String sql =
        "SELECT s, size(collect_set(%1$s)), sort_array(collect_set(%1$s) FILTER (WHERE k = 7)), sort_array(collect_list(%1$s), false) FROM facts GROUP BY s";
    Comparison.of(sql.formatted(value)).isRewritten(Technique.UNBOXED_VALUES);
  }

  @Test
  @Tag("spark-4")
  void followsTheTieRuleOfAMode() {
    Comparison.of(
            "SELECT s, mode() WITHIN GROUP (ORDER BY v), mode() WITHIN GROUP (ORDER BY m DESC) FROM facts GROUP BY s")
        .isRewritten(Technique.UNBOXED_VALUES);
  }

  @Test
  void leavesAloneWhatShowsSparksOwnOrder() {
    Comparison comparison =
        Comparison.of(
                "SELECT k, collect_set(v), collect_list(v), mode(v), percentile(v, 0.5, k2) FROM (SELECT id % 3 AS k, id % 7 AS v, id % 2 AS k2 FROM range(0, 99, 1, 1)) GROUP BY k")
            .compare();
    assertThat(comparison.plan()).contains("collect_set").doesNotContain("unboxed");
  }

  @ParameterizedTest
  @ValueSource(ints = {200, 9000})
  void takesManyGroupsInSeveralRunsWithNothingForced(int groups) {
    String sql =
        "SELECT id %% %d AS g, median(id * 7 %% 1001), size(collect_set(id %% 77)), sum(id) FROM range(0, 600000, 1, 2) GROUP BY g";
    Comparison comparison =
        Comparison.of(sql.formatted(groups))
            .with("spark.unskew.force", false)
            .isRewritten(Technique.UNBOXED_VALUES);
    assertThat(comparison.plan()).contains("ManyGroups");
  }

  @Test
  void leavesASubqueryToSpark() {
    Comparison.of(
            "SELECT k, percentile(v - (SELECT max(w) FROM dims), 0.5), median(t) FROM facts GROUP BY k")
        .isRewritten();
  }

  @Test
  void sharesNoSortedListWithAnAggregateThatShowsItsOrder() {
    Comparison.of(
            "WITH g AS (SELECT k, collect_list(v) AS l FROM facts GROUP BY k) SELECT k, size(l), NULL FROM g UNION ALL SELECT k, 0, l FROM g")
        .isRewritten(Technique.UNBOXED_VALUES);
  }
}
