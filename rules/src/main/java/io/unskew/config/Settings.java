package io.unskew.config;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.spark.internal.config.ConfigBuilder;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.internal.SQLConf;

/** Every setting, declared once. Spark parses and checks the values, also at {@code SET}. */
public final class Settings {
  private static final List<ConfigEntry<?>> DECLARED = new ArrayList<>();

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
    return (boolean) conf.getConf(flag);
  }

  private static ConfigEntry<Object> flag(String name, boolean fallback, String description) {
    return declare(builder(name, description).booleanConf().createWithDefault(fallback));
  }

  private static ConfigBuilder builder(String name, String description) {
    String key = "spark.unskew." + name;
    String lowerCase = key.toLowerCase(Locale.ROOT);
    ConfigBuilder builder = SQLConf.buildConf(key).doc(description);
    return key.equals(lowerCase) ? builder : builder.withAlternative(lowerCase);
  }

  private static ConfigEntry<Object> declare(ConfigEntry<Object> entry) {
    DECLARED.add(entry);
    return entry;
  }
}
