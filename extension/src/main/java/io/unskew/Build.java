package io.unskew;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Properties;

/** The Spark line and Scala version that a jar was compiled against. */
final class Build {
  private static final int MIN_JAVA = 17;
  private static final List<String> PLATFORMS =
      Arrays.asList("3.5_2.12", "3.5_2.13", "4.0_2.13", "4.1_2.13", "4.2_2.13", "4.3_2.13");

  private final String platform;
  private final String version;

  /** {@code platform} is the end of the artifact's name, such as "4.1_2.13". */
  Build(String platform, String version) {
    this.platform = platform;
    this.version = version;
  }

  static Build ofThisJar() {
    Properties build = new Properties();
    try (InputStream in = Build.class.getResourceAsStream("build.properties")) {
      build.load(in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Build(build.getProperty("platform"), build.getProperty("version"));
  }

  /** Why this jar cannot run on the given versions, and what to use instead. */
  Optional<String> mismatch(String spark, String scala, String java) {
    String running = majorAndMinor(spark) + "_" + majorAndMinor(scala);
    if (!running.equals(platform)) {
      String advice =
          PLATFORMS.contains(running)
              ? "Use io.unskew:unskew-spark-" + running + ":" + version + "."
              : "Unskew "
                  + version
                  + " has no jar for it, only for "
                  + String.join(", ", PLATFORMS)
                  + ".";
      return Optional.of(
          String.format(
              "this jar is unskew-spark-%s, but Spark is %s with Scala %s. %s",
              platform, spark, scala, advice));
    }
    // Java 8 calls itself 1.8.
    return Double.parseDouble(java) < MIN_JAVA
        ? Optional.of(
            "it needs Java " + MIN_JAVA + " or later, but Spark runs on Java " + java + ".")
        : Optional.empty();
  }

  /** Vendors add suffixes, as in 3.5.2-amzn-1. */
  private static String majorAndMinor(String version) {
    return version.replaceFirst("^(\\d+\\.\\d+).*", "$1");
  }
}
