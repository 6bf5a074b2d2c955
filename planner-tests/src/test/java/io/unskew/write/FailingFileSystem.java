package io.unskew.write;

import io.unskew.testing.QuickFileSystem;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;
import org.apache.spark.TaskContext;

/** Local files, of which every other task leaves a damaged one and fails, on its first attempt. */
public final class FailingFileSystem extends QuickFileSystem {
  static final AtomicInteger FAILURES = new AtomicInteger();
  static volatile boolean isFailing;

  @Override
  public FSDataOutputStream create(
      Path file,
      FsPermission permission,
      boolean overwrite,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    FSDataOutputStream out =
        super.create(file, permission, overwrite, bufferSize, replication, blockSize, progress);
    TaskContext task = TaskContext.get();
    if (isFailing && task != null && task.attemptNumber() == 0 && task.partitionId() % 2 == 0) {
      try (out) {
        out.writeBytes("damaged");
      }
      FAILURES.incrementAndGet();
      throw new IOException("injected");
    }
    return out;
  }
}
