package io.unskew.window;

import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Long frames whose start moves, which take constant work a row. */
@ManyCases
class MovingFramesTest {
  private static final String FUNCTIONS =
      "count(v) OVER w, sum(v) OVER w, avg(v) OVER w, avg(m) OVER w, sum(CAST(m AS DECIMAL(6, 2))) OVER w, min(d) OVER w, max(s) OVER w, bit_xor(v) OVER w";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "PARTITION BY k ORDER BY t, id ROWS 40 PRECEDING",
        "ORDER BY t, id ROWS BETWEEN 5 FOLLOWING AND 60 FOLLOWING",
        "ORDER BY t, id ROWS BETWEEN 70 PRECEDING AND 30 PRECEDING",
        "PARTITION BY k ORDER BY t, id ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING",
        "PARTITION BY k ORDER BY id RANGE BETWEEN 90 PRECEDING AND 9 FOLLOWING",
        "ORDER BY id DESC RANGE BETWEEN 30 FOLLOWING AND UNBOUNDED FOLLOWING"
      })
  void givesSparksValues(String frame) {
    String picking =
        ", first(v, true) OVER w, last(s, true) OVER w, first(v) OVER w, max_by(id, v) OVER w";
    Comparison.of("SELECT id, %s FROM facts WINDOW w AS (%s)".formatted(FUNCTIONS + picking, frame))
        .isRewritten(Technique.ORDER_RANGES);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "t NULLS LAST RANGE 9 PRECEDING",
        "v DESC RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
        "ts RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW"
      })
  void servesTiesAndColdKeys(String frame) {
    String sql = "SELECT id, %s FROM facts WINDOW w AS (PARTITION BY k2 ORDER BY %s)";
    Comparison.of(sql.formatted(FUNCTIONS.replace("min(d)", "min(f)"), frame))
        .with("spark.sql.shuffle.partitions", 8)
        .isRewritten(Technique.MOVING_FRAMES);
  }

  @ParameterizedTest
  @ValueSource(strings = {"30 PRECEDING AND CURRENT ROW", "CURRENT ROW AND UNBOUNDED FOLLOWING"})
  void roundsAndOverflowsAsSparkDoes(String frame) {
    String sql = "SELECT id, %s OVER (ORDER BY id ROWS BETWEEN " + frame + ") FROM facts";
    Comparison.of(sql.formatted("avg(xxhash64(id))")).isRewritten();
    Comparison.of(sql.formatted("sum(IF(id % 2 = 0, 1, -1) * 9000000000000000000)")).isRewritten();
    Comparison.of(
            sql.formatted(
                "sum(CASE WHEN id IN (200, 201) THEN 1 WHEN id = 202 THEN -1 END * 9000000000000000000)"))
        .failingWith("ARITHMETIC_OVERFLOW")
        .isRewritten();
    Comparison.of(sql.formatted("try_sum(xxhash64(id) DIV 3)")).isRewritten();
  }

  @Test
  void fillsBackwardsAcrossManyBlocksWithNothingForced() {
    Comparison.of(
            "SELECT sum(xxhash64(id, x, y) % 1000) FROM (SELECT id, first(IF(id % 8500 = 8499, id, NULL), true) OVER w AS x, sum(id) OVER w AS y"
                + " FROM range(0, 9000, 1, 2) WINDOW w AS (PARTITION BY id % 100 = 0 ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING))")
        .with("spark.unskew.force", false)
        .isRewritten(Technique.MOVING_FRAMES);
  }

  @ParameterizedTest
  @CsvSource({"sum(id), MOVING_FRAMES", "sum(double(id)), ORDER_RANGES"})
  void seesFewRowsWithLongFramesAsHot(String function, Technique technique) {
    String sql =
        "SELECT id, %s OVER (PARTITION BY IF(id %% 4 > 0, 2, id) ORDER BY id RANGE 19000 PRECEDING) FROM range(0, 20000, 1, 4)";
    Comparison.of(sql.formatted(function)).with("spark.unskew.force", false).isRewritten(technique);
  }
}
