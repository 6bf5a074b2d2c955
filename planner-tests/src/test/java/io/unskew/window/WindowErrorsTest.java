package io.unskew.window;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A split window raises exactly the errors that plain Spark does. */
class WindowErrorsTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "corr(IF(id % 20 = 0, 1D, 0D), id) OVER (ORDER BY id ROWS 25 PRECEDING)",
        "corr(IF(id % 20 = 0, 1D, 0D), id) OVER (ORDER BY id RANGE 25 PRECEDING)",
        "sum(CAST(IF(id % 3 = 0, '-6e37', '6e37') AS DECIMAL(38))) OVER (ORDER BY id ROWS 2 PRECEDING)"
      })
  void raisesNoErrorOfAShortenedFrame(String call) {
    Comparison.of("SELECT id, " + call + " FROM facts").isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void raisesAnErrorThatABorrowedRowSharesWithAnOwnRow() {
    Comparison.of(
            """
            SELECT sum(CASE id WHEN 0 THEN -6 WHEN 40 THEN 6 WHEN 80 THEN 6 END * 1000000000000000000L)
              OVER (ORDER BY least(id DIV 40, 2) RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM facts\
            """)
        .failingWith("ARITHMETIC_OVERFLOW")
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void doesNotCollectRowsThatAGroupLimitDrops() {
    Comparison.of(
            """
            SELECT * FROM (SELECT id, rank() OVER w AS n, collect_list(id) OVER w FROM facts
                           WINDOW w AS (PARTITION BY k ORDER BY id ROWS UNBOUNDED PRECEDING))
            WHERE n = 1\
            """)
        .isDeclined(Reason.UNSUPPORTED_FUNCTION);
  }

  @Test
  void doesNotSumRowsThatAGroupLimitDrops() {
    Comparison.of(
            """
            SELECT * FROM (SELECT id, row_number() OVER w AS n, sum(4611686018427387904L + id) OVER w
                           FROM facts WINDOW w AS (PARTITION BY k ORDER BY id ROWS UNBOUNDED PRECEDING))
            WHERE n = 1\
            """)
        .isDeclined(Reason.UNSUPPORTED_FUNCTION);
  }

  @Test
  void dropsTheRowsBeyondAGroupLimitBeforeAnotherConditionSeesThem() {
    Comparison.of(
            """
            SELECT id FROM (SELECT id, c, rank() OVER (PARTITION BY k2 ORDER BY id) AS n
                            FROM (SELECT id, k2, IF(id < 100, string(id), 'bad') AS c FROM facts))
            WHERE CAST(c AS INT) >= 0 AND n = 1\
            """)
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void raisesNoErrorOfASampledRowThatTheQueryDrops() {
    Comparison.of(
            """
            SELECT id, rank() OVER (PARTITION BY k ORDER BY int(j))
            FROM (SELECT id, k, IF(k = 8, 'bad', string(id)) AS j FROM facts) JOIN dims USING (k)\
            """)
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void sendsTasksAnOrderThatPassedThroughAProjection() {
    Comparison.of(
            """
            SELECT id, rank() OVER (ORDER BY t DESC), a
            FROM (SELECT id, t, 1 + sum(v) OVER (ORDER BY t, id) AS a FROM facts)\
            """)
        .with("spark.sql.codegen.wholeStage", false)
        .isRewritten(Technique.ORDER_RANGES);
  }

  @Test
  void attachesATotalByAKeyOfTypeVoid() {
    Comparison.of(
            "SELECT id, max(v) OVER (PARTITION BY n) FROM facts LATERAL VIEW explode(array(NULL)) AS n")
        .isRewritten(Technique.ATTACHED_AGGREGATE);
  }
}
