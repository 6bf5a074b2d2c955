package io.unskew.bench.suite;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** A folder on any file system that Hadoop can reach. */
public final class Storage {
  private final FileSystem fileSystem;
  private final Path folder;

  public Storage(Path folder, Configuration hadoop) throws IOException {
    this.fileSystem = folder.getFileSystem(hadoop);
    this.folder = fileSystem.makeQualified(folder);
  }

  /** The folder's absolute address. */
  public String location() {
    return folder.toString();
  }

  boolean has(String fileName) throws IOException {
    return fileSystem.exists(new Path(folder, fileName));
  }

  void delete() throws IOException {
    fileSystem.delete(folder, true);
  }

  String read(String fileName) throws IOException {
    try (InputStream in = fileSystem.open(new Path(folder, fileName))) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }

  /** Creates or replaces a text file. */
  public void write(String fileName, String text) throws IOException {
    try (OutputStream out = fileSystem.create(new Path(folder, fileName))) {
      out.write(text.getBytes(UTF_8));
    }
  }
}
