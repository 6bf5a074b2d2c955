package io.unskew.report.straggler;

import static io.unskew.compat.Scala.optional;

import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.spark.status.api.v1.ShuffleReadMetrics;
import org.apache.spark.status.api.v1.TaskData;
import org.apache.spark.status.api.v1.TaskMetrics;

/**
 * What one task has handled, and where its time went.
 *
 * @param place the executor and host that ran it
 * @param fileBytes the bytes that it read from storage or a cache
 * @param shuffleBytes the compressed bytes that it read from shuffles
 */
public record TaskWork(
    String place,
    State state,
    long runMillis,
    long gcMillis,
    long fetchWaitMillis,
    long rowsRead,
    long fileBytes,
    long shuffleBytes,
    long rowsWritten,
    long spilledBytes) {

  /** How far the task got, in the words of the advice. */
  public enum State {
    FINISHED("took"),
    RUNNING("has run"),
    STOPPED("failed or was stopped after");

    private final String verb;

    State(String verb) {
      this.verb = verb;
    }

    String verb() {
      return verb;
    }
  }

  static TaskWork of(TaskData task) {
    State state =
        switch (task.status()) {
          case "SUCCESS" -> State.FINISHED;
          case "RUNNING", "GET RESULT" -> State.RUNNING;
          default -> State.STOPPED;
        };
    TaskMetrics metrics = task.taskMetrics().get();
    ShuffleReadMetrics shuffle = metrics.shuffleReadMetrics();
    return new TaskWork(
        "executor " + task.executorId() + " on " + task.host(),
        state,
        state == State.FINISHED
            ? metrics.executorRunTime()
            : (long) optional(task.duration()).orElse(0L),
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
        State.FINISHED,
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

  boolean isFinished() {
    return state == State.FINISHED;
  }

  public long bytesRead() {
    return fileBytes + shuffleBytes;
  }
}
