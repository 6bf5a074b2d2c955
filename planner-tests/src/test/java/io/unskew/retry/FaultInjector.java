package io.unskew.retry;

import static io.unskew.compat.Scala.list;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.util.TaskCompletionListener;

/** Has the last task of each stage ask the driver whether a fault should happen to it. */
public final class FaultInjector implements SparkPlugin {
  enum Fault {
    NONE,
    TASK_FAILS_AFTER_ITS_WORK,
    SHUFFLE_FILES_VANISH,
    EXECUTOR_DIES,
    TASK_STALLS
  }

  /** What to do to the stage with a given id. It is called on the driver. */
  static volatile IntFunction<Fault> plan = stage -> Fault.NONE;

  @Override
  public DriverPlugin driverPlugin() {
    return new DriverPlugin() {
      @Override
      public Object receive(Object stage) {
        return plan.apply((int) stage);
      }
    };
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new InExecutor();
  }

  private static final class InExecutor implements ExecutorPlugin {
    private PluginContext driver;

    @Override
    public void init(PluginContext context, Map<String, String> settings) {
      driver = context;
    }

    @Override
    public void onTaskStart() {
      TaskContext task = TaskContext.get();
      // By then the stage's other tasks have output that the fault can strand.
      if (task.partitionId() == task.numPartitions() - 1) {
        try {
          inject((Fault) driver.ask(task.stageId()), task);
        } catch (InterruptedException killed) {
          Thread.currentThread().interrupt();
        } catch (Exception e) {
          throw new IllegalStateException(e);
        }
      }
    }

    private static void inject(Fault fault, TaskContext task)
        throws InterruptedException, IOException {
      switch (fault) {
        case NONE -> {}
        case TASK_FAILS_AFTER_ITS_WORK ->
            task.addTaskCompletionListener(
                (TaskCompletionListener)
                    done -> {
                      throw new IllegalStateException("injected");
                    });
        case SHUFFLE_FILES_VANISH -> {
          for (File file : list(SparkEnv.get().blockManager().diskBlockManager().getAllFiles())) {
            if (file.getName().startsWith("shuffle_")) {
              Files.deleteIfExists(file.toPath());
            }
          }
        }
        case EXECUTOR_DIES -> Runtime.getRuntime().halt(1);
        case TASK_STALLS -> Thread.sleep(Duration.ofMinutes(10).toMillis());
      }
    }
  }

  /** A fault for the stage that is the n-th to ask. */
  static IntFunction<Fault> once(int phase, Supplier<Fault> fault) {
    Set<Integer> seen = new HashSet<>();
    return stage -> seen.add(stage) && seen.size() == phase + 1 ? fault.get() : Fault.NONE;
  }
}
