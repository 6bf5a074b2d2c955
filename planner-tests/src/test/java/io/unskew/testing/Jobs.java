package io.unskew.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Decision;
import io.unskew.report.DecisionLog;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** For jobs whose result is more than rows, such as files or partitions. */
public final class Jobs {
  public static final String JOIN = "SELECT k, id, t, w FROM facts LEFT JOIN dims USING (k)";

  public static final String WINDOW =
      "SELECT k, id, t, sum(v) OVER (PARTITION BY k ORDER BY id) AS w FROM facts";

  private Jobs() {}

  /** Runs a job in the session with the extension, and asserts that a rewrite ran in it. */
  public static <T> T rewriting(Function<SparkSession, T> job) {
    DecisionLog log = DecisionLog.of(Sessions.unskew());
    log.clear();
    T result = Sessions.with(Sessions.unskew(), Map.of(), () -> job.apply(Sessions.unskew()));
    assertThat(log.recent()).anyMatch(Decision::isApplied);
    return result;
  }

  public static List<Row> plainRows(String sql) {
    return Sessions.plain().sql(sql).collectAsList();
  }
}
