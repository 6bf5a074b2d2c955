package io.unskew.rewrite.window;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.exec.window.FrameNeeds;
import io.unskew.testing.Planned;
import java.util.List;
import org.apache.spark.sql.execution.window.WindowExec;
import org.junit.jupiter.api.Test;

class FrameAnalysisTest {
  private static WindowExec window(String calls) {
    return Planned.operator(WindowExec.class, "SELECT " + calls + " FROM facts");
  }

  @Test
  void refusesToCopyALargeTotalToEveryRange() {
    WindowExec window =
        window(
            "collect_list(v) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)");
    assertThat(FrameAnalysis.check(window, 1000, 64)).isEmpty();
    assertThat(FrameAnalysis.check(window, 1e6, 64))
        .map(Refusal::reason)
        .contains(Reason.UNSUPPORTED_FUNCTION);
  }

  @Test
  void borrowsAsFarAsTheWidestFrameReaches() {
    FrameNeeds needs =
        FrameAnalysis.of(
            window(
                "lag(v, 7) OVER (ORDER BY id), sum(v) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 3 FOLLOWING)"));
    assertThat(List.of(needs.rowsBefore(), needs.rowsAfter())).containsExactly(7L, 3L);
  }
}
