package io.unskew.report.straggler;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.spark.util.Utils;

/**
 * The slowest task of a stage, when the stage waited for it.
 *
 * @param typical the median of the stage's other finished tasks
 */
public record Straggler(
    int stageId, int attempt, int tasks, TaskWork slowest, TaskWork typical, Cause cause) {
  /** Shorter delays are common while a JVM warms up. */
  static final long MIN_DELAY_MILLIS = 2000;

  private static final int TIME_FACTOR = 3;
  private static final int DATA_FACTOR = 2;

  /** A stage of one task has nothing to compare with, so it counts only if worth dividing. */
  private static final long MIN_LONE_TASK_BYTES = 16L << 20;

  private static final Predicate<String> COSTLY_OPERATOR =
      Pattern.compile("EvalPython|MapIn|Generate|NestedLoop|Cartesian").asPredicate();
  private static final Pattern GROUP_OPERATOR =
      Pattern.compile("Group(s|$)|AggregateInPandas|Aggregate.*Python");

  /**
   * Diagnoses a stage of {@code size} tasks from those that are known, and its operators' names.
   */
  public static Optional<Straggler> among(
      int stageId, int attempt, int size, List<TaskWork> tasks, List<String> operators) {
    if (tasks.isEmpty()) {
      return Optional.empty();
    }
    List<TaskWork> others = new ArrayList<>(tasks.stream().filter(TaskWork::isFinished).toList());
    TaskWork slowest = Collections.max(tasks, Comparator.comparingLong(TaskWork::runMillis));
    others.remove(slowest);
    TaskWork typical = TaskWork.medianOf(others);
    if (slowest.runMillis() - typical.runMillis() < MIN_DELAY_MILLIS
        || slowest.runMillis() < TIME_FACTOR * typical.runMillis()
        || (others.isEmpty()
            && (size > 1
                || (slowest.bytesRead() < MIN_LONE_TASK_BYTES && !hasCostly(operators))))) {
      return Optional.empty();
    }
    Cause cause =
        size == 1
            ? (slowest.bytesRead() < MIN_LONE_TASK_BYTES ? Cause.COSTLY_ROWS : Cause.ONE_TASK)
            : causeOf(slowest, typical, operators);
    return Optional.of(new Straggler(stageId, attempt, size, slowest, typical, cause));
  }

  // Data comes first: a task with more of it also spills and collects more.
  private static Cause causeOf(TaskWork slowest, TaskWork typical, List<String> operators) {
    long delay = slowest.runMillis() - typical.runMillis();
    if (slowest.rowsRead() > DATA_FACTOR * typical.rowsRead()
        || slowest.bytesRead() > DATA_FACTOR * typical.bytesRead()) {
      if (slowest.shuffleBytes() <= slowest.fileBytes()) {
        return Cause.LARGE_INPUT;
      }
      return operators.stream().anyMatch(GROUP_OPERATOR.asPredicate())
          ? Cause.LARGE_GROUP
          : Cause.LARGE_PARTITION;
    } else if (slowest.rowsWritten()
        > DATA_FACTOR * Math.max(typical.rowsWritten(), slowest.rowsRead())) {
      return Cause.LARGE_OUTPUT;
    } else if (2 * (slowest.gcMillis() - typical.gcMillis()) > delay) {
      return Cause.GARBAGE_COLLECTION;
    } else if (2 * (slowest.fetchWaitMillis() - typical.fetchWaitMillis()) > delay) {
      return Cause.SHUFFLE_FETCH;
    }
    return slowest.spilledBytes() > DATA_FACTOR * typical.spilledBytes()
        ? Cause.SPILL
        : hasCostly(operators) ? Cause.COSTLY_ROWS : Cause.SLOW_HOST;
  }

  private static boolean hasCostly(List<String> operators) {
    return operators.stream().anyMatch(COSTLY_OPERATOR.or(GROUP_OPERATOR.asPredicate()));
  }

  public String label() {
    return "straggler: " + cause.kind().label();
  }

  /** The evidence, the cause and the remedy. It holds no value from the data. */
  public String advice() {
    String comparison =
        tasks == 1
            ? "and was the only task"
            : "against a median of %s for %d rows"
                .formatted(Utils.msDurationToString(typical.runMillis()), typical.rowsRead());
    return "A task of %s %s %s for %d rows, %s: %s. Remedy: %s."
        .formatted(
            slowest.place(),
            slowest.state().verb(),
            Utils.msDurationToString(slowest.runMillis()),
            slowest.rowsRead(),
            comparison,
            cause.explanation(),
            cause.remedy());
  }
}
