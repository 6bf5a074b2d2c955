package io.unskew.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.report.CapturedLog;
import io.unskew.report.HotQuery;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.junit.jupiter.api.Test;

class GuardedRuleTest {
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
