package io.unskew.window;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Orders that no map task can sample. */
@ManyCases
class ComputedOrderTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, w, row_number() OVER (PARTITION BY k ORDER BY v * w DESC, id, w) FROM facts JOIN dims USING (k)",
        "SELECT id, sum(v) OVER (PARTITION BY k ORDER BY t + w RANGE 3 PRECEDING) FROM facts LEFT JOIN dims USING (k)",
        "SELECT id, w, rank() OVER (PARTITION BY k ORDER BY sha2(concat(s, name), 256)) FROM facts JOIN dims USING (k)",
        "SELECT id, w, rank() OVER (PARTITION BY k ORDER BY id DIV 999, v + w) FROM facts JOIN dims USING (k)",
        "SELECT k, v, rank() OVER (PARTITION BY k ORDER BY sum(id) DESC) FROM facts JOIN dims USING (k) GROUP BY k, v",
        "SELECT id, lag(v) OVER (PARTITION BY k ORDER BY (t + w) % 2) FROM facts JOIN dims USING (k) WHERE w < 50",
        "SELECT id, lead(id) OVER (ORDER BY n DESC, id) FROM (SELECT id, sum(v) OVER (ORDER BY id) AS n FROM facts)"
      })
  void takesTheBoundsFromThePieces(String sql) {
    for (int pieces : List.of(2, 9)) {
      assertThat(
              Comparison.of(sql)
                  .with("spark.unskew.forcedSplits", pieces)
                  .isRewritten(Technique.ORDER_RANGES)
                  .plan())
          .contains("SampleAndRoute");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, size(collect_set(v) OVER (PARTITION BY k)) FROM facts",
        "SELECT id, size(collect_set(s) OVER w) - size(collect_set(v) OVER w), max(t) OVER w FROM facts WINDOW w AS (PARTITION BY k)",
        "SELECT id, size(collect_set(v) OVER (PARTITION BY k ORDER BY id)) FROM facts"
      })
  void countsACollectionWithoutCopyingItToEachRow(String sql) {
    assertThat(Comparison.of(sql).isRewritten().plan())
        .containsPattern("Window \\[.*size\\(collect_set");
  }
}
