package io.unskew.bench.measure;

import io.unskew.bench.suite.BadInputException;
import org.apache.commons.lang3.function.Failable;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.util.Utils;
import scala.Function1;
import scala.runtime.BoxedUnit;

/** Loads Comet into one session. Its jar is on the class path only when that arm is asked for. */
final class Comet {
  private static final String EXTENSION = "org.apache.comet.CometSparkSessionExtensions";

  private Comet() {}

  static void configure(SparkConf conf) {
    if (!Utils.classIsLoadable(EXTENSION)) {
      throw new BadInputException("The comet arm needs Comet's jar on the class path.");
    }
    conf.setIfMissing(
            "spark.shuffle.manager",
            "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager")
        // Spark's off-heap mode would change the other arms too.
        .setIfMissing("spark.comet.exec.onHeap.enabled", "true");
  }

  @SuppressWarnings("unchecked") // Every extension is such a function.
  static Function1<SparkSessionExtensions, BoxedUnit> extension() {
    return (Function1<SparkSessionExtensions, BoxedUnit>)
        Failable.get(() -> Class.forName(EXTENSION).getConstructor().newInstance());
  }
}
