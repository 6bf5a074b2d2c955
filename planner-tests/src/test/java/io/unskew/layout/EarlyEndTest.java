package io.unskew.layout;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.compat.Scala;
import io.unskew.decision.Action;
import io.unskew.decision.Decision;
import io.unskew.decision.Reason;
import io.unskew.report.DecisionLog;
import io.unskew.testing.Comparison;
import io.unskew.testing.Counts;
import io.unskew.testing.Sessions;
import io.unskew.testing.Trial;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.collection.Iterator;

/** Limits, which let Spark leave work undone, and RDDs, whose tasks the user sees. */
class EarlyEndTest {
  private static final String WINDOW =
      "SELECT k, id, sum(v) OVER (PARTITION BY k ORDER BY id) AS w FROM facts";
  private static final String JOIN = "SELECT k, id, w FROM dims FULL JOIN facts USING (k)";

  private static Counts take(SparkSession session, String sql, int rows) {
    return Sessions.with(
        session,
        Map.of("spark.sql.shuffle.partitions", "8"),
        () -> Counts.during(() -> assertThat(session.sql(sql).takeAsList(rows)).hasSize(rows)));
  }

  @ParameterizedTest
  @ValueSource(strings = {WINDOW, JOIN})
  void aTakeThatColdTasksAnswerRunsNoStageOfTheHotKey(String sql) {
    DecisionLog log = DecisionLog.of(Sessions.unskew());
    log.clear();
    Counts counts = take(Sessions.unskew(), sql, 3);
    assertThat(log.recent()).extracting(Decision::action).containsExactly(Action.NOT_RUN);
    assertThat(counts.bytesWritten()).isEqualTo(take(Sessions.plain(), sql, 3).bytesWritten());
  }

  @ParameterizedTest
  @ValueSource(strings = {WINDOW, JOIN})
  void aTakeGoesOnToTheHotKey(String sql) {
    Comparison.of(sql + " LIMIT 100000").isRewritten();
  }

  @Test
  void leavesPairsThatALimitMayNeverReach() {
    String rows = "(SELECT IF(id % 2 = 0, 2, id) AS k, id AS ts FROM range(0, 40000, 1, 4))";
    Comparison.of(
            "SELECT count(*) FROM (SELECT a.ts FROM %1$s a ANTI JOIN %1$s b ON a.k = b.k AND b.ts = a.ts + a.ts - b.ts + 2 LIMIT 20)"
                .formatted(rows))
        .with("spark.unskew.force", false)
        .with("spark.sql.codegen.wholeStage", false)
        .isDeclined(Reason.LIMITED);
  }

  @Test
  void leavesStagesThatALimitCannotSkip() {
    Comparison.of("SELECT explode(array(id, w)) FROM (" + WINDOW + ") LIMIT 100000")
        .isDeclined(Reason.LIMITED);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        WINDOW,
        JOIN,
        WINDOW + " SORT BY k",
        "SELECT 1L, id, rank() OVER (ORDER BY id) FROM facts ORDER BY id"
      })
  void anRddHasSparksPartitionsAndCanBeABarrierStage(String sql) {
    // Two partitions, as there are two slots.
    Function<SparkSession, List<List<String>>> partitions =
        session ->
            Sessions.with(
                session,
                Map.of("spark.sql.shuffle.partitions", "2"),
                () ->
                    session
                        .sql(sql)
                        .rdd()
                        .barrier()
                        .mapPartitions(new Unchanged(), false, Scala.classTag(Row.class))
                        .toJavaRDD()
                        .glom()
                        .collect()
                        .stream()
                        .map(rows -> rows.stream().map(Trial::text).sorted().toList())
                        .toList());
    DecisionLog log = DecisionLog.of(Sessions.unskew());
    log.clear();
    assertThat(partitions.apply(Sessions.unskew())).isEqualTo(partitions.apply(Sessions.plain()));
    assertThat(log.recent()).anyMatch(Decision::isApplied);
  }

  private static final class Unchanged
      implements scala.Function1<Iterator<Row>, Iterator<Row>>, Serializable {
    @Override
    public Iterator<Row> apply(Iterator<Row> rows) {
      return rows;
    }
  }
}
