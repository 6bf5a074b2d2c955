package io.unskew.retry;

import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.testing.Sessions;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

/** One plan that runs in several jobs, over an input that changes each time. */
class ReusedResultTest {
  private static Dataset<Row> query() {
    UDF1<Long, Double> noise = id -> ThreadLocalRandom.current().nextDouble();
    Sessions.unskew()
        .udf()
        .register("noise", udf(noise, DataTypes.DoubleType).asNondeterministic());
    return Sessions.unskew()
        .sql(
            "SELECT id, rank() OVER (PARTITION BY k ORDER BY r) FROM (SELECT k, id, noise(id) r FROM facts)");
  }

  private static void loseAllShuffles() {
    MapOutputTrackerMaster outputs = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
    outputs.removeOutputsOnExecutor("driver");
  }

  @Test
  void aFinishedJobDoesNotFailALaterOne() {
    Dataset<Row> query = query();
    for (int job = 0; job < 3; job++) {
      assertThat(query.collectAsList().stream().map(row -> row.getLong(0)))
          .hasSize(240)
          .doesNotHaveDuplicates();
      assertThat(query.queryExecution().executedPlan().toString()).contains("VerifyRetries");
      loseAllShuffles();
    }
  }

  @Test
  void anRddThatWasReadInPartIsReadAgainWhole() {
    JavaRDD<Long> ids = query().javaRDD().map(row -> row.getLong(0));
    ids.take(200);
    loseAllShuffles();
    assertThat(ids.collect()).hasSize(240).doesNotHaveDuplicates();
  }
}
