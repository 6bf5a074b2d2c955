package io.unskew.straggler;

import static io.unskew.compat.Scala.list;

import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.status.AppStatusStore;
import org.apache.spark.status.api.v1.StageData;
import org.apache.spark.ui.scope.RDDOperationCluster;
import org.jspecify.annotations.Nullable;

/**
 * The stages that a query ran. Their tasks are looked up in Spark's own status store, and only when
 * someone asks, so that running a task costs nothing more.
 */
public final class FinishedQuery {
  private final long executionId;
  private final String description;
  private final int[] stageIds;
  private @Nullable List<Straggler> stragglers;

  public FinishedQuery(long executionId, String description, int[] stageIds) {
    this.executionId = executionId;
    this.description = description;
    this.stageIds = stageIds;
  }

  public long executionId() {
    return executionId;
  }

  /** What the SQL tab calls the query. */
  public String description() {
    return description;
  }

  public synchronized List<Straggler> stragglers(AppStatusStore store) {
    if (stragglers == null) {
      stragglers =
          Arrays.stream(stageIds).boxed().flatMap(id -> diagnose(store, id).stream()).toList();
    }
    return stragglers;
  }

  private static Optional<Straggler> diagnose(AppStatusStore store, int stageId) {
    try {
      StageData stage = store.lastStageAttempt(stageId);
      if (stage.executorRunTime() < Straggler.MIN_DELAY_MILLIS) {
        return Optional.empty();
      }
      List<TaskWork> tasks =
          list(store.taskList(stageId, stage.attemptId(), Integer.MAX_VALUE)).stream()
              .filter(task -> task.status().equals("SUCCESS") && task.taskMetrics().isDefined())
              .map(TaskWork::of)
              .toList();
      RDDOperationCluster operators = store.operationGraphForStage(stageId).rootCluster();
      return Straggler.among(stageId, stage.attemptId(), tasks, namesIn(operators).toList());
    } catch (NoSuchElementException beyondRetainedStages) {
      return Optional.empty();
    }
  }

  private static Stream<String> namesIn(RDDOperationCluster cluster) {
    return Stream.concat(
        Stream.of(cluster.name()),
        list(cluster.childClusters()).stream().flatMap(FinishedQuery::namesIn));
  }
}
