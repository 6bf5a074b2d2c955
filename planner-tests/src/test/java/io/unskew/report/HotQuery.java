package io.unskew.report;

import io.unskew.testing.Sessions;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A window over one hot key. The key's value is computed, so the query's text does not hold it. */
public final class HotQuery {
  public static final String HOT_KEY = "<i>987654";
  public static final String SQL =
      """
      SELECT row_number() OVER (PARTITION BY `<b>k` ORDER BY id)
      FROM (SELECT id, concat('<i>', IF(id % 10 < 7, 0, id) + 987654) AS `<b>k` FROM range(0, 200, 1, 2))
      """;

  private HotQuery() {}

  /** A session with the extension and no history. */
  public static SparkSession newSession() {
    SparkSession session = Sessions.unskew().newSession();
    session.conf().set("spark.unskew.force", "true");
    session.conf().set("spark.unskew.strict", "true");
    session.conf().set("spark.sql.shuffle.partitions", "3");
    return session;
  }

  public static Dataset<Row> run(SparkSession session) {
    Dataset<Row> result = session.sql(SQL);
    result.collectAsList();
    return result;
  }

  public static List<Row> report(SparkSession session) {
    return session.sql("SELECT * FROM unskew_report()").collectAsList();
  }
}
