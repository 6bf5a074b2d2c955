package io.unskew.straggler;

import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.spark.status.api.v1.ShuffleReadMetrics;
import org.apache.spark.status.api.v1.TaskData;
import org.apache.spark.status.api.v1.TaskMetrics;

/**
 * What one finished task handled, and where its time went.
 *
 * @param place the executor and host that ran it
 * @param fileBytes the bytes that it read from storage or a cache
 * @param shuffleBytes the compressed bytes that it read from shuffles
 */
public record TaskWork(
    String place,
    long runMillis,
    long gcMillis,
    long fetchWaitMillis,
    long rowsRead,
    long fileBytes,
    long shuffleBytes,
    long rowsWritten,
    long spilledBytes) {

  static TaskWork of(TaskData task) {
    TaskMetrics metrics = task.taskMetrics().get();
    ShuffleReadMetrics shuffle = metrics.shuffleReadMetrics();
    return new TaskWork(
        "executor " + task.executorId() + " on " + task.host(),
        metrics.executorRunTime(),
        metrics.jvmGcTime(),
        shuffle.fetchWaitTime(),
        metrics.inputMetrics().recordsRead() + shuffle.recordsRead(),
        metrics.inputMetrics().bytesRead(),
        shuffle.localBytesRead() + shuffle.remoteBytesRead(),
        metrics.outputMetrics().recordsWritten() + metrics.shuffleWriteMetrics().recordsWritten(),
        metrics.diskBytesSpilled());
  }

  /** The median of each figure by itself; all zero for no tasks. */
  static TaskWork medianOf(List<TaskWork> tasks) {
    return new TaskWork(
        "",
        median(tasks, TaskWork::runMillis),
        median(tasks, TaskWork::gcMillis),
        median(tasks, TaskWork::fetchWaitMillis),
        median(tasks, TaskWork::rowsRead),
        median(tasks, TaskWork::fileBytes),
        median(tasks, TaskWork::shuffleBytes),
        median(tasks, TaskWork::rowsWritten),
        median(tasks, TaskWork::spilledBytes));
  }

  private static long median(List<TaskWork> tasks, ToLongFunction<TaskWork> figure) {
    return tasks.stream().mapToLong(figure).sorted().skip(tasks.size() / 2).findFirst().orElse(0);
  }

  public long bytesRead() {
    return fileBytes + shuffleBytes;
  }
}
