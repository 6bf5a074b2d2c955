package io.unskew.bench;

import io.unskew.bench.measure.Method;
import io.unskew.bench.measure.Sessions;
import io.unskew.bench.report.Console;
import io.unskew.bench.suite.BadInputException;
import io.unskew.bench.suite.TableStore;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of every command: how Spark is set up and where the tables are kept. */
final class SparkOptions {
  static final int DEFAULT_SLOTS = 64;

  @Spec(Spec.Target.MIXEE)
  CommandSpec command = CommandSpec.create();

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description =
          "Where tables are generated and reused: any path or URL that Spark can write."
              + " Default: unskew-bench in the temporary directory.")
  @Nullable String data;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark setting for all arms.")
  Map<String, String> settings = new LinkedHashMap<>();

  Console console() {
    return new Console(command.commandLine().getOut(), command.commandLine().getErr());
  }

  TableStore store(Console console) {
    return new TableStore(dataDirectory(), console::progress);
  }

  String dataDirectory() {
    if (data != null && data.isBlank()) {
      throw new BadInputException("--data is empty.");
    }
    String temporary = "file:" + Path.of(System.getProperty("java.io.tmpdir"), "unskew-bench");
    return data == null ? temporary : data;
  }

  Sessions start(int slots, Method method) {
    Map<String, String> stripped = new LinkedHashMap<>();
    settings.forEach((key, value) -> stripped.put(key.strip(), value.strip()));
    Sessions sessions = new Sessions(slots, stripped, method);
    if (data == null && !sessions.context().isLocal()) {
      sessions.close();
      throw new BadInputException(
          "On a cluster, give --data a path that every executor can reach.");
    }
    return sessions;
  }
}
