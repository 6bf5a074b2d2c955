package io.unskew.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Decision;
import io.unskew.report.DecisionLog;
import io.unskew.testing.Cluster;
import io.unskew.testing.LongSuite;
import java.io.IOException;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each rewrite finishes with a hot key of three times an executor's heap. */
@LongSuite
class SmallHeapIT {
  private static final int ROW_BYTES = 16_000;
  private static final long ROWS = 3L * Cluster.EXECUTOR_MEGABYTES * (1 << 20) / ROW_BYTES;
  private static Cluster cluster;

  @BeforeAll
  static void start() throws IOException {
    cluster = new Cluster(Map.of());
    cluster
        .session()
        .sql(
            "CREATE TEMP VIEW wide AS SELECT id, id DIV %d AS k, repeat(lpad(id, 16, '0'), %d) AS pad FROM range(0, %d, 1, 96)"
                .formatted(ROWS, ROW_BYTES / 16, ROWS));
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  /**
   * Each query returns numbers that add up to the number of rows. Two pieces are each larger than
   * the heap. A slice of a set is merged in memory, so the set gets more.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          2  | SELECT 1L, pad FROM wide LEFT JOIN range(3) r ON k = r.id
          2  | SELECT 1L, pad FROM range(1) r FULL JOIN wide ON k = r.id
          2  | SELECT count(DISTINCT pad) FROM wide JOIN range(3) r ON k = r.id GROUP BY k
          2  | SELECT bigint(row_number() OVER (PARTITION BY k ORDER BY id) = id + 1), pad FROM wide
          2  | SELECT bigint(min(id) OVER (PARTITION BY k) = 0), pad FROM wide
          64 | SELECT bigint(size(collect_set(pad))) FROM wide GROUP BY k
          """)
  void finishes(int pieces, String sql) {
    SparkSession session = cluster.session();
    session.conf().set("spark.unskew.forcedSplits", pieces);
    DecisionLog.of(session).clear();
    long total =
        session
            .sql(sql)
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .map(row -> row.getLong(0))
            .reduce(Long::sum);
    assertThat(total).isEqualTo(ROWS);
    assertThat(DecisionLog.of(session).recent()).anyMatch(Decision::isApplied);
  }

  @Test
  void carriesNoLargeStateToEveryRange() {
    SparkSession session = cluster.session();
    session.conf().set("spark.unskew.forcedSplits", 64);
    DecisionLog.of(session).clear();
    String sql =
        "SELECT max(p) FROM (SELECT percentile(id, 0.5) OVER (ORDER BY id DIV 150000) AS p FROM range(0, 600000, 1, 16))";
    assertThat(session.sql(sql).first().getDouble(0)).isEqualTo(299_999.5);
    assertThat(DecisionLog.of(session).recent()).anyMatch(Decision::isApplied);
  }
}
