package io.unskew.bench.suite;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.collect_set;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.length;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.percentile;
import static org.apache.spark.sql.functions.size;
import static org.apache.spark.sql.functions.sum;

import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.expressions.Window;
import org.apache.spark.sql.expressions.WindowSpec;

/** The cases of the sweep, written with the DataFrame API. */
public final class DataFrameTwins {
  private static final String KEY = "account";

  private static final Map<String, Function<SparkSession, Dataset<Row>>> BY_NAME =
      Map.of(
          "agg-after-join",
          spark ->
              joined(spark)
                  .groupBy(KEY)
                  .agg(count("*"), sum("cents"), max("holder"), sum(length(col("memo")))),
          "agg-collect-set",
          spark -> perAccount(spark, size(collect_set("cents"))),
          "agg-percentile",
          spark -> perAccount(spark, percentile(col("cents"), lit(0.9))),
          "join-hot-right",
          spark ->
              spark
                  .table("accounts")
                  .join(spark.table("payments"), KEY, "left")
                  .select("holder", "payment_id", "memo"),
          "join-inner",
          spark -> joined(spark).select("payment_id", "memo", "holder"),
          "window-running-sum",
          spark -> totals(spark, Window.partitionBy(KEY).orderBy("paid", "payment_id")),
          "window-whole-partition",
          spark -> totals(spark, Window.partitionBy(KEY)));

  private DataFrameTwins() {}

  /** The same case, with its query built by method calls. The report still shows the SQL. */
  public static Case of(Case sql) {
    Query twin =
        new Query(
            sql.query().setup(),
            sql.query().select(),
            Objects.requireNonNull(BY_NAME.get(sql.name()), sql.name()));
    return new Case(sql.name(), twin, sql.hand(), sql.tolerance());
  }

  private static Dataset<Row> joined(SparkSession spark) {
    return spark.table("payments").join(spark.table("accounts"), KEY);
  }

  private static Dataset<Row> perAccount(SparkSession spark, Column aggregate) {
    return spark.table("payments").groupBy(KEY).agg(aggregate);
  }

  private static Dataset<Row> totals(SparkSession spark, WindowSpec window) {
    return spark
        .table("payments")
        .select(col("payment_id"), col("memo"), sum("cents").over(window));
  }
}
