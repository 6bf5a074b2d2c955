package io.unskew.report;

import static io.unskew.compat.Scala.list;

import io.unskew.decision.DecisionLog;
import io.unskew.straggler.RecentQuery;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import org.jspecify.annotations.Nullable;

/** Notes which stages each query ran, for its session's {@link DecisionLog}. It ignores tasks. */
public final class QueryListener extends SparkListener {
  /** Spark drops events under load, so a query's end may never be heard. */
  private static final int MAX_RUNNING = 1000;

  private final TreeMap<Long, RecentQuery> running = new TreeMap<>();

  @Override
  public void onJobStart(SparkListenerJobStart job) {
    Optional.ofNullable(job.properties())
        .map(properties -> properties.getProperty(SQLExecution.EXECUTION_ID_KEY()))
        .map(id -> running.get(Long.valueOf(id)))
        .ifPresent(
            query -> {
              list(job.stageIds()).forEach(id -> query.addStage((int) id));
              file(query, SQLExecution.getQueryExecution(query.executionId()));
            });
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof SparkListenerSQLExecutionStart start) {
      running.put(start.executionId(), new RecentQuery(start.executionId(), start.description()));
      if (running.size() > MAX_RUNNING) {
        running.pollFirstEntry();
      }
    } else if (event instanceof SparkListenerSQLExecutionEnd end) {
      Optional.ofNullable(running.remove(end.executionId()))
          .ifPresent(query -> file(query, end.qe()));
    }
  }

  /** A short query is gone when its jobs are heard of; then only its end tells the session. */
  private static void file(RecentQuery query, @Nullable QueryExecution execution) {
    if (execution != null && query.hasStages()) {
      DecisionLog.of(execution.sparkSession()).add(query);
    }
  }
}
