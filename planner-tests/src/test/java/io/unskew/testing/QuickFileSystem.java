package io.unskew.testing;

import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Local files with default permissions. Without its native library, Hadoop starts a process to set
 * each.
 */
public class QuickFileSystem extends LocalFileSystem {
  public QuickFileSystem() {
    super(
        new RawLocalFileSystem() {
          @Override
          public void setPermission(Path file, FsPermission permission) {}
        });
  }
}
