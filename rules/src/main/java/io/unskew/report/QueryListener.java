package io.unskew.report;

import static io.unskew.compat.Scala.list;

import io.unskew.decision.DecisionLog;
import io.unskew.straggler.FinishedQuery;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;

/** Notes which stages each query ran, for its session's {@link DecisionLog}. It ignores tasks. */
public final class QueryListener extends SparkListener {
  /** Spark drops events under load, so a query's end may never be heard. */
  private static final int MAX_RUNNING = 1000;

  private record Running(String description, IntStream.Builder stageIds) {}

  private final TreeMap<Long, Running> running = new TreeMap<>();

  @Override
  public void onJobStart(SparkListenerJobStart job) {
    Optional.ofNullable(job.properties())
        .map(properties -> properties.getProperty(SQLExecution.EXECUTION_ID_KEY()))
        .map(id -> running.get(Long.valueOf(id)))
        .ifPresent(query -> list(job.stageIds()).forEach(id -> query.stageIds().add((int) id)));
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof SparkListenerSQLExecutionStart start) {
      running.put(start.executionId(), new Running(start.description(), IntStream.builder()));
      if (running.size() > MAX_RUNNING) {
        running.pollFirstEntry();
      }
    } else if (event instanceof SparkListenerSQLExecutionEnd end) {
      Running query = running.remove(end.executionId());
      if (query != null && end.qe() != null) {
        int[] stageIds = query.stageIds().build().distinct().sorted().toArray();
        if (stageIds.length > 0) {
          DecisionLog.of(end.qe().sparkSession())
              .add(new FinishedQuery(end.executionId(), query.description(), stageIds));
        }
      }
    }
  }
}
