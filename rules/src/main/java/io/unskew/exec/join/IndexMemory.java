package io.unskew.exec.join;

import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Accounts for a join's indexes with Spark's memory manager. They cannot spill, so they take at
 * most half of the task's share.
 */
final class IndexMemory extends MemoryConsumer {
  private static final long LEAST_BYTES = 1 << 16;

  private long taken;

  IndexMemory(TaskContext task) {
    super(task.taskMemoryManager(), MemoryMode.ON_HEAP);
    task.addTaskCompletionListener((TaskCompletionListener) unused -> releaseAll());
  }

  /** False if there is no room. */
  boolean take(long bytes) {
    if (taken + bytes > getUsed()) {
      long total = Math.max(LEAST_BYTES, (taken + bytes) * 5 / 4);
      long kept = total - getUsed();
      long granted = acquireMemory(kept + total);
      boolean hasRoom = granted == kept + total;
      freeMemory(hasRoom ? total : granted);
      if (!hasRoom) {
        return false;
      }
    }
    taken += bytes;
    return true;
  }

  void giveBack(long bytes) {
    taken -= bytes;
    freeMemory(getUsed() - taken);
  }

  void releaseAll() {
    if (getUsed() > 0) {
      giveBack(taken);
    }
  }

  @Override
  public long spill(long bytes, MemoryConsumer trigger) {
    return 0;
  }
}
