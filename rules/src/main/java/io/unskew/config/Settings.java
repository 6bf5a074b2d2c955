package io.unskew.config;

import static io.unskew.compat.Scala.list;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.internal.config.ConfigBuilder;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.internal.SQLConf;

/** Every setting, declared once. Spark parses and checks the values, also at {@code SET}. */
public final class Settings {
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

  private Settings() {}

  /** Makes Spark aware of the settings, which loading this class does. */
  public static void register() {}

  public static List<ConfigEntry<?>> all() {
    return List.copyOf(DECLARED);
  }

  public static boolean isOn(SQLConf conf, ConfigEntry<Object> flag) {
    return (boolean) get(conf, flag);
  }

  /**
   * The value of a setting, whose name may be in any letter case.
   *
   * @throws IllegalArgumentException for a bad value: {@code SET} checks only the declared spelling
   */
  public static Object get(SQLConf conf, ConfigEntry<Object> setting) {
    List<Object> values =
        list(conf.getAllConfs()).stream()
            .filter(given -> given._1().strip().equalsIgnoreCase(setting.key()))
            .map(given -> setting.valueConverter().apply(given._2()))
            .distinct()
            .toList();
    if (values.size() > 1) {
      throw new IllegalArgumentException(
          setting.key() + " has different values under two spellings; RESET one of them");
    }
    return values.isEmpty() ? setting.defaultValue().get() : values.get(0);
  }

  /** What is wrong with the settings, if anything. Unskew is off until it is put right. */
  public static Optional<String> mistake(SQLConf conf) {
    try {
      DECLARED.forEach(setting -> get(conf, setting));
      return Optional.empty();
    } catch (IllegalArgumentException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Why no query of this session can be rewritten, if that is so. */
  public static Optional<String> whyOff(SQLConf conf) {
    return mistake(conf)
        .or(() -> unless(isOn(conf, ENABLED), ENABLED))
        .or(() -> unless(conf.adaptiveExecutionEnabled(), SQLConf.ADAPTIVE_EXECUTION_ENABLED()));
  }

  private static Optional<String> unless(boolean isOn, ConfigEntry<Object> flag) {
    return isOn ? Optional.empty() : Optional.of(flag.key() + " is false");
  }

  private static ConfigEntry<Object> flag(String name, boolean fallback, String description) {
    return declare(builder(name, description).booleanConf().createWithDefault(fallback));
  }

  private static ConfigBuilder builder(String name, String description) {
    return SQLConf.buildConf("spark.unskew." + name).doc(description);
  }

  private static ConfigEntry<Object> declare(ConfigEntry<Object> entry) {
    DECLARED.add(entry);
    return entry;
  }
}
