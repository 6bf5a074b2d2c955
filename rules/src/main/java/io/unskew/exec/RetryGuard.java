package io.unskew.exec;

import static io.unskew.compat.Scala.list;

import java.io.Serializable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.DAGScheduler;
import org.apache.spark.scheduler.ShuffleMapStage;
import org.apache.spark.scheduler.Stage;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Notices when a task that writes an inner shuffle is run again and gives other rows, and then has
 * everything that read the first rows computed again.
 *
 * <p>Each writer reports a checksum, and each reader the version of the shuffle that its stage was
 * started with. The scheduler merges a report just before it accepts the task's output, on its own
 * thread, so nothing runs between a difference and the rollback. Spark's own shuffle checksums do
 * the same from 4.1 only, and there accept a late task of a stage that has not asked for them.
 */
final class RetryGuard extends AccumulatorV2<RetryGuard.Report, String> {
  /**
   * What one task did. A reader has no checksum.
   *
   * @param readsAll the task reads all rows of its hot partition, so its result is of one version
   */
  record Report(int stageId, int piece, @Nullable Long checksum, boolean readsAll)
      implements Serializable {}

  private int version;
  private volatile @Nullable Report report;
  private final transient @Nullable History history;

  /** What the driver has heard. */
  private static final class History {
    private final Map<Integer, Long> firstChecksums = new HashMap<>();
    private final Set<Integer> changedPieces = new HashSet<>();
    private final Set<Integer> dependentShuffles = new HashSet<>();
    private final Set<Stage> resultStages = new HashSet<>();
    private final SparkContext context;

    /**
     * Whether rows live on after their job: in a cache, or with a caller who takes some at a time.
     */
    private boolean hasLastingResult;

    History(SparkContext context) {
      this.context = context;
    }
  }

  private RetryGuard(@Nullable History history) {
    this.history = history;
  }

  static RetryGuard registered(SparkContext context) {
    RetryGuard guard = new RetryGuard(new History(context));
    context.register(guard);
    return guard;
  }

  @Override
  public void merge(AccumulatorV2<Report, String> ofTask) {
    Report heard = ((RetryGuard) ofTask).report;
    if (heard == null || history == null) {
      return;
    }
    DAGScheduler scheduler = history.context.dagScheduler();
    Stage stage = scheduler.stageIdToStage().apply(heard.stageId());
    if (heard.checksum() != null) {
      Long first = history.firstChecksums.putIfAbsent(heard.piece(), heard.checksum());
      // The scheduler may drop this output, so after one difference it is not known which is in
      // use.
      if ((first != null && !first.equals(heard.checksum()))
          || history.changedPieces.contains(heard.piece())) {
        history.changedPieces.add(heard.piece());
        rollBack(history, scheduler, stage);
      }
    } else if (((RetryGuard) ofTask).version != version) {
      abort(scheduler, stage, "a task that read the earlier rows could not be stopped");
    } else if (stage instanceof ShuffleMapStage mapStage) {
      history.dependentShuffles.add(mapStage.shuffleDep().shuffleId());
    } else if (!heard.readsAll() && history.resultStages.add(stage)) {
      history.hasLastingResult |=
          stage.numTasks() < stage.rdd().getNumPartitions()
              || GuardedRDD.inStageOf(stage.rdd()).anyMatch(rdd -> rdd.getStorageLevel().isValid());
    }
  }

  private void rollBack(History heard, DAGScheduler scheduler, Stage writer) {
    version++;
    for (Stage stage : list(scheduler.stageIdToStage().values())) {
      if (!GuardedRDD.readIn(stage.rdd()).contains(this)) {
        continue;
      }
      if (heard.resultStages.contains(stage)) {
        abort(scheduler, stage, "Spark cannot roll back a result stage that has finished tasks");
      } else if (scheduler.runningStages().contains(stage)) {
        abort(scheduler, stage, "a stage is still reading the earlier rows");
      } else {
        // These are left over from the attempt that lost its input.
        heard
            .context
            .taskScheduler()
            .killAllTaskAttempts(stage.id(), false, "its input has changed");
      }
    }
    MapOutputTrackerMaster outputs =
        (MapOutputTrackerMaster) heard.context.env().mapOutputTracker();
    heard.dependentShuffles.stream()
        .filter(outputs::containsShuffle)
        .forEach(outputs::unregisterAllMapAndMergeOutput);
    heard.dependentShuffles.clear();
    if (heard.hasLastingResult) {
      abort(scheduler, writer, "some of the earlier rows have been cached or returned");
    }
  }

  private static void abort(DAGScheduler scheduler, Stage stage, String why) {
    String reason =
        "A shuffle map stage with indeterminate output gave other rows when it was retried, and "
            + why
            + ". Run the job again, or checkpoint the input that changes.";
    scheduler.abortStage(stage, reason, Option.empty());
  }

  @Override
  public void add(Report ofTask) {
    report = ofTask;
  }

  /** A stage's tasks get a copy, which is made when the stage starts. */
  @Override
  public AccumulatorV2<Report, String> copy() {
    RetryGuard copy = new RetryGuard(null);
    copy.version = version;
    copy.report = report;
    return copy;
  }

  @Override
  public boolean isZero() {
    return report == null;
  }

  @Override
  public void reset() {
    report = null;
  }

  @Override
  public String value() {
    return "version " + version;
  }
}
