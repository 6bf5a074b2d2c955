package io.unskew.bench.measure;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A case that is ready to run in one session. Only one of the two methods is called. */
interface Job {
  /** Does the work that is timed. */
  void run();

  /** Does what the answer depends on, and returns it. */
  Dataset<Row> answer();

  /** The files that the work has written, if it is a write. */
  default int files() {
    return 0;
  }

  static Job writing(SparkSession spark, String statement, String table) {
    return new Job() {
      @Override
      public void run() {
        spark.sql(statement);
      }

      @Override
      public Dataset<Row> answer() {
        run();
        return spark.table(table);
      }

      @Override
      public int files() {
        return spark.table(table).inputFiles().length;
      }
    };
  }

  static Job of(Dataset<Row> query) {
    return new Job() {
      @Override
      public void run() {
        // This sink computes every row and keeps none.
        query.write().format("noop").mode("overwrite").save();
      }

      @Override
      public Dataset<Row> answer() {
        return query;
      }
    };
  }
}
