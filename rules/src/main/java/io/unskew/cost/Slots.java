package io.unskew.cost;

import static io.unskew.compat.Scala.list;

import io.unskew.config.Settings;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.status.api.v1.ExecutorSummary;
import org.apache.spark.util.Utils;

/** The size of the cluster that a stage is planned for. */
public final class Slots {
  private static final int MIN_PYTHON_TASKS = 16;
  private static final double ROWS_OF_A_PYTHON_TASK = 40_000;

  private Slots() {}

  /** The tasks that can run at once; under dynamic allocation, once the job has grown. */
  static int of(SparkConf conf, int existing, int partitions) {
    long perExecutor =
        Math.max(1, conf.getInt("spark.executor.cores", 1) / conf.getInt("spark.task.cpus", 1));
    if (!Utils.isDynamicAllocationEnabled(conf)) {
      // Executors that were asked for may not have started yet.
      long coming =
          conf.get("spark.master", "").matches("local(\\[.*)?")
              ? 1
              : perExecutor * conf.getInt("spark.executor.instances", 1);
      return (int) Math.max(existing, coming);
    }
    long most =
        perExecutor * conf.getInt("spark.dynamicAllocation.maxExecutors", Integer.MAX_VALUE);
    // With no limit set, the number of partitions says what size the user has in mind.
    long expected = Math.max(partitions, SQLConf.get().defaultNumShufflePartitions());
    return (int) Math.max(Math.max(1, existing), Math.min(most, expected));
  }

  /**
   * The slots to fill with these operators. A task that calls a Python function takes over 100 ms
   * to start, so few rows get few tasks.
   */
  public static int of(SparkPlan operators, int partitions, double rows) {
    int given = (int) Settings.of(operators.conf()).get(Settings.SLOTS);
    SparkContext context = operators.sparkContext();
    int slots =
        given > 0
            ? given
            : of(
                context.conf(),
                list(context.statusStore().executorList(true)).stream()
                    .mapToInt(ExecutorSummary::maxTasks)
                    .sum(),
                partitions);
    return operators.exists(UserCode::callsPython)
        ? (int) Math.min(slots, Math.max(MIN_PYTHON_TASKS, rows / ROWS_OF_A_PYTHON_TASK))
        : slots;
  }

  /** The memory that each task can count on while all cores of its executor are busy. */
  public static double bytesPerTask(SparkContext context) {
    // Spark promises a task half of its equal share.
    return list(context.statusStore().executorList(true)).stream()
        .filter(executor -> executor.maxTasks() > 0)
        .mapToDouble(executor -> executor.maxMemory() / (2.0 * executor.maxTasks()))
        .min()
        .orElse(0);
  }
}
