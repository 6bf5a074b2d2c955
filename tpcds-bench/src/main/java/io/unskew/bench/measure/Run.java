package io.unskew.bench.measure;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.util.QueryExecutionListener;

/** One timed execution of a query. */
public record Run(Trace trace, String plan) {
  private static final long CLEANUP_MILLIS = 200;

  /** Runs the query into the noop sink, which computes every row and keeps none. */
  static Run time(Dataset<Row> query) throws InterruptedException, TimeoutException {
    SparkContext context = query.sparkSession().sparkContext();
    // The last run's garbage, and the shuffle files that Spark deletes once it is collected.
    System.gc();
    Thread.sleep(CLEANUP_MILLIS);
    context.listenerBus().waitUntilEmpty();

    PlanListener plan = new PlanListener();
    query.sparkSession().listenerManager().register(plan);
    TraceRecorder recorder = new TraceRecorder();
    context.addSparkListener(recorder);
    try {
      query.write().format("noop").mode("overwrite").save();
      long wallMillis = recorder.elapsedMillis();
      context.listenerBus().waitUntilEmpty();
      return new Run(recorder.trace(wallMillis), plan.text.join());
    } finally {
      context.removeSparkListener(recorder);
      query.sparkSession().listenerManager().unregister(plan);
    }
  }

  /** A write is an execution of its own, which only a listener gets to see. */
  private static final class PlanListener implements QueryExecutionListener {
    private final CompletableFuture<String> text = new CompletableFuture<>();

    @Override
    public void onSuccess(String action, QueryExecution execution, long nanos) {
      text.completeAsync(() -> PlanText.finalPlan(execution), Runnable::run);
    }

    @Override
    public void onFailure(String action, QueryExecution execution, Exception failure) {
      text.completeExceptionally(failure);
    }
  }
}
