package io.unskew.config;

import static io.unskew.compat.Scala.list;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.internal.config.ConfigBuilder;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.internal.SQLConf;
import scala.Tuple2;

/** Every setting, declared once. Spark parses and checks the values, also at {@code SET}. */
public final class Settings {
  private static final String PREFIX = "spark.unskew.";
  private static final List<ConfigEntry<Object>> DECLARED = new ArrayList<>();

  public static final ConfigEntry<Object> ENABLED =
      flag("enabled", true, "Whether Unskew samples keys and rewrites plans at all.");
  public static final ConfigEntry<Object> DRY_RUN =
      flag("dryRun", false, "Record what would be rewritten, but run Spark's own plan.");
  public static final ConfigEntry<Object> SHOW_KEYS =
      flag("showKeys", false, "Let hot key values appear in plans, logs and the UI.");
  public static final ConfigEntry<Object> AGGREGATE =
      flag("aggregate.enabled", true, "Whether hot groups of aggregations are split.");
  public static final ConfigEntry<Object> JOIN =
      flag("join.enabled", true, "Whether hot keys of joins are split.");
  public static final ConfigEntry<Object> WINDOW =
      flag("window.enabled", true, "Whether hot partitions of windows are split.");
  public static final ConfigEntry<Object> WRITE =
      flag(
          "write.enabled",
          true,
          "Whether the hot partition of a repartition or an ORDER BY may become several files or partitions.");
  public static final ConfigEntry<Object> COMPUTE =
      flag(
          "compute.enabled",
          true,
          "Whether costly functions, explosions and uneven inputs are shared out among more tasks.");
  public static final ConfigEntry<Object> SLOTS =
      declare(
          builder(
                  "slots",
                  "The tasks to plan for at once. 0 means those of the executors that exist or can come.")
              .intConf()
              .checkValue(value -> (int) value >= 0, "It must not be negative.")
              .createWithDefault(0));
  public static final ConfigEntry<Object> FORCE =
      flag("force", false, "For tests: treat the largest partitions as hot at any size.");
  public static final ConfigEntry<Object> FORCED_SPLITS =
      declare(
          builder("forcedSplits", "For tests: the pieces that a forced rewrite aims for.")
              .intConf()
              .checkValue(value -> (int) value >= 2, "It must be at least 2.")
              .createWithDefault(4));
  public static final ConfigEntry<Object> STRICT =
      flag("strict", false, "For tests: let an error in a rule fail the query.");

  private final SQLConf conf;
  private final List<Tuple2<String, String>> given;

  private Settings(SQLConf conf) {
    this.conf = conf;
    this.given =
        list(conf.getAllConfs()).stream()
            .filter(entry -> entry._1().strip().regionMatches(true, 0, PREFIX, 0, PREFIX.length()))
            .toList();
  }

  /** Makes Spark aware of the settings, which loading this class does. */
  public static void register() {}

  public static List<ConfigEntry<?>> all() {
    return List.copyOf(DECLARED);
  }

  /** A session's settings as they are now. Their names may be in any letter case. */
  public static Settings of(SQLConf conf) {
    return new Settings(conf);
  }

  public boolean isOn(ConfigEntry<Object> flag) {
    return (boolean) get(flag);
  }

  /**
   * The value of a setting.
   *
   * @throws IllegalArgumentException for a bad value: {@code SET} checks only the declared spelling
   */
  public Object get(ConfigEntry<Object> setting) {
    List<Object> values =
        given.stream()
            .filter(entry -> entry._1().strip().equalsIgnoreCase(setting.key()))
            .map(entry -> setting.valueConverter().apply(entry._2()))
            .distinct()
            .toList();
    if (values.size() > 1) {
      throw new IllegalArgumentException(
          setting.key() + " has different values under two spellings; RESET one of them");
    }
    return values.isEmpty() ? setting.defaultValue().get() : values.get(0);
  }

  /** The pieces that a forced rewrite aims for; 0 unless rewrites are forced. */
  public int forcedSplits() {
    return isOn(FORCE) ? (int) get(FORCED_SPLITS) : 0;
  }

  /** The names under Unskew's prefix that are no setting, which Spark accepts in silence. */
  public List<String> unknownNames() {
    return given.stream()
        .map(entry -> entry._1().strip())
        .filter(name -> DECLARED.stream().noneMatch(known -> known.key().equalsIgnoreCase(name)))
        .toList();
  }

  /** What is wrong with the settings, if anything. Unskew is off until it is put right. */
  public Optional<String> mistake() {
    try {
      DECLARED.forEach(this::get);
      return Optional.empty();
    } catch (IllegalArgumentException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Why no query of this session can be rewritten, if that is so. */
  public Optional<String> whyOff() {
    return mistake()
        .or(() -> unless(isOn(ENABLED), ENABLED))
        .or(() -> unless(conf.adaptiveExecutionEnabled(), SQLConf.ADAPTIVE_EXECUTION_ENABLED()));
  }

  private static Optional<String> unless(boolean isOn, ConfigEntry<Object> flag) {
    return isOn ? Optional.empty() : Optional.of(flag.key() + " is false");
  }

  private static ConfigEntry<Object> flag(String name, boolean fallback, String description) {
    return declare(builder(name, description).booleanConf().createWithDefault(fallback));
  }

  private static ConfigBuilder builder(String name, String description) {
    return SQLConf.buildConf(PREFIX + name).doc(description);
  }

  private static ConfigEntry<Object> declare(ConfigEntry<Object> entry) {
    DECLARED.add(entry);
    return entry;
  }
}
