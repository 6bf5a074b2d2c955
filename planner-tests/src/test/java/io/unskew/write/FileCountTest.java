package io.unskew.write;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.testing.Comparison;
import io.unskew.testing.LongSuite;
import io.unskew.testing.Sessions;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The files that a split stage writes, with default settings on 64 slots. */
@LongSuite
class FileCountTest {
  private static final String EVENTS =
      "(SELECT id, IF(id % 5 < 3, 42, id % 50000) AS k, IF(id % 5 < 3, 0, id % 61) AS shop, xxhash64(id) AS x, pmod(hash(id), 6) AS month FROM range(0, 500000, 1, 16))";
  private static final String WINDOW =
      "SELECT id, month, rank() OVER (PARTITION BY k ORDER BY x) AS n FROM events";

  @TempDir Path folder;

  private Dataset<Row> written(SparkSession session) {
    return session
        .read()
        .parquet(folder.resolve(session == Sessions.plain() ? "plain" : "unskew").toString());
  }

  private Comparison writing(String sql, String partitionColumn) {
    return Comparison.of(
            s -> {
              s.sql(sql.replace("events", EVENTS))
                  .write()
                  .partitionBy(
                      partitionColumn.isEmpty() ? new String[0] : new String[] {partitionColumn})
                  .parquet(folder.resolve(s == Sessions.plain() ? "plain" : "unskew").toString());
              return written(s).selectExpr("count(*)", "bit_xor(xxhash64(*))");
            })
        .with("spark.unskew.force", false)
        .with("spark.sql.adaptive.coalescePartitions.minPartitionSize", "200k")
        .with("spark.sql.shuffle.partitions", 40);
  }

  private int files(SparkSession session) {
    return written(session).inputFiles().length;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        WINDOW + " | ''",
        WINDOW + " | month",
        "SELECT id, month, rank() OVER (ORDER BY x, r) AS n FROM events, LATERAL explode(array(1, 2, 3)) AS t(r) | ''",
        "SELECT id, month, rank() OVER (ORDER BY x, r) AS n FROM events, LATERAL explode(array(1, 2, 3)) AS t(r) | month",
        "SELECT * FROM events DISTRIBUTE BY shop SORT BY shop, x | shop",
        "SELECT * FROM events a FULL JOIN (SELECT id AS k, id AS w FROM range(50000)) USING (k) SORT BY x, w | ''"
      })
  void writesAtMostAQuarterMoreFiles(String sql, String partitionColumn) {
    writing(sql, partitionColumn).isRewritten();
    assertThat(files(Sessions.unskew())).isLessThanOrEqualTo(files(Sessions.plain()) * 5 / 4);
  }

  @Test
  void writesMoreIfEachIsOfTheAdvisorySize() {
    writing("SELECT id, x, rank() OVER (ORDER BY x) AS n FROM events", "")
        .with("spark.sql.adaptive.advisoryPartitionSizeInBytes", "1m")
        .isRewritten();
    assertThat(files(Sessions.plain())).isEqualTo(1);
    assertThat(files(Sessions.unskew())).isBetween(3, 8);
  }
}
