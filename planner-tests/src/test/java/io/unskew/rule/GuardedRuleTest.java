package io.unskew.rule;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.report.CapturedLog;
import io.unskew.report.HotQuery;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GuardedRuleTest {
  @ParameterizedTest
  @CsvSource({
    "spark.unskew.enable, spark.unskew.enable is not a setting of Unskew",
    "spark.unskew.DRYRUN, Unskew is off"
  })
  void aMistakeInTheSettingsGetsOneWarningInEachSession(String name, String warning) {
    for (SparkSession session : List.of(HotQuery.newSession(), HotQuery.newSession())) {
      session.conf().set(name, "nope");
      Runnable query = () -> session.sql("SELECT DISTINCT id % 2 FROM range(4)").collectAsList();
      assertThat(CapturedLog.during(query)).containsOnlyOnce(warning);
      assertThat(CapturedLog.during(query)).doesNotContain(warning);
    }
  }

  @Test
  void aFailingRuleKeepsThePlanAndLogsNoData() {
    SparkSession session = HotQuery.newSession();
    session.conf().set("spark.unskew.strict", "false");
    SparkPlan plan = session.range(1).queryExecution().executedPlan();
    GuardedRule failing =
        new GuardedRule(session) {
          @Override
          SparkPlan rewrite(SparkPlan unused) {
            throw new IllegalStateException("a secret", new ArithmeticException("a deeper secret"));
          }
        };

    String log = CapturedLog.during(() -> assertThat(failing.apply(plan)).isSameAs(plan));

    assertThat(log)
        .contains("IllegalStateException", "ArithmeticException")
        .doesNotContain("secret");
    assertThat(HotQuery.report(session))
        .singleElement()
        .asString()
        .contains("a rule failed")
        .doesNotContain("secret");
  }
}
