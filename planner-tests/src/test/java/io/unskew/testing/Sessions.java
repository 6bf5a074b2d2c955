package io.unskew.testing;

import io.unskew.UnskewExtensions;
import io.unskew.compat.Scala;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.runtime.BoxedUnit;

/** Two sessions on one local Spark, with the same tables: one plain and one with the extension. */
public final class Sessions {
  /** Small shuffles that stay shuffles, and every legal rewrite on tiny data. */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "spark.sql.shuffle.partitions", "3",
          "spark.sql.autoBroadcastJoinThreshold", "-1",
          "spark.sql.ansi.enabled", "true",
          "spark.sql.session.timeZone", "America/Los_Angeles",
          "spark.unskew.force", "true",
          "spark.unskew.strict", "true");

  private static final Sessions INSTANCE = new Sessions();

  private final SparkSession plain;
  private final SparkSession unskew;

  private Sessions() {
    plain = create(SparkSession.builder());
    unskew = create(SparkSession.builder().withExtensions(new UnskewExtensions()));
    TestTables.create(plain);
    TestTables.create(unskew);
  }

  public static SparkSession plain() {
    return INSTANCE.plain;
  }

  public static SparkSession unskew() {
    return INSTANCE.unskew;
  }

  /** One more session on the same Spark, without the test tables. */
  public static SparkSession withExtensions(Consumer<SparkSessionExtensions> extensions) {
    return create(
        SparkSession.builder()
            .withExtensions(hooks -> {
              extensions.accept(hooks);
              return BoxedUnit.UNIT;
            }));
  }

  public static void inBoth(Consumer<SparkSession> action) {
    action.accept(plain());
    action.accept(unskew());
  }

  /** Runs {@code action} with these settings, and puts the old ones back. */
  public static <T> T with(SparkSession session, Map<String, String> settings, Supplier<T> action) {
    Map<String, String> old = Scala.map(session.conf().getAll());
    try {
      SparkSession.setActiveSession(session);
      settings.forEach(session.conf()::set);
      return action.get();
    } finally {
      for (String key : settings.keySet()) {
        if (old.containsKey(key)) {
          session.conf().set(key, old.get(key));
        } else {
          session.conf().unset(key);
        }
      }
    }
  }

  private static SparkSession create(SparkSession.Builder builder) {
    SparkSession.clearActiveSession();
    SparkSession.clearDefaultSession();
    builder
        .master("local[2]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.default.parallelism", "64")
        .config("spark.unskew.slots", "64")
        .config("spark.buffer.pageSize", "1m")
        .config("spark.hadoop.fs.file.impl", QuickFileSystem.class.getName())
        .config("spark.sql.codegen.cache.maxEntries", "2000")
        // Lets both sessions share generated classes. The tests on executor processes leave it on.
        .config("spark.sql.artifact.isolation.enabled", "false")
        .config(
            "spark.sql.warehouse.dir",
            Path.of("target", "warehouse-" + ProcessHandle.current().pid()).toUri().toString());
    DEFAULTS.forEach(builder::config);
    return builder.getOrCreate();
  }
}
