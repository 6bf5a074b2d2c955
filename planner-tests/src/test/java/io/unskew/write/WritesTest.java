package io.unskew.write;

import static io.unskew.testing.Jobs.JOIN;
import static io.unskew.testing.Jobs.WINDOW;
import static io.unskew.testing.Jobs.plainRows;
import static io.unskew.testing.Jobs.rewriting;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.testing.Comparison;
import io.unskew.testing.Sessions;
import io.unskew.testing.WrittenFiles;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The files and partitions that a write gets from a rewritten stage. */
class WritesTest {
  @TempDir Path folder;

  private String target() {
    return folder.resolve("table").toString();
  }

  private static void assertSorted(List<Row> rows, int column) {
    assertThat(rows.stream().map(row -> (Long) row.get(column)).toList())
        .isSortedAccordingTo(Comparator.nullsFirst(Comparator.naturalOrder()));
  }

  @ParameterizedTest
  @ValueSource(strings = {JOIN, WINDOW})
  void aPartitionedWriteGetsItsRowsInKeyOrder(String sql) {
    // A writer that meets a key again fails, since its file exists.
    Dataset<Row> written =
        rewriting(s -> {
          s.sql(sql).write().partitionBy("k").parquet(target());
          return s.read().parquet(target()).selectExpr("bigint(k)", "id", "t", "w");
        });
    assertThat(written.collectAsList()).containsExactlyInAnyOrderElementsOf(plainRows(sql));
  }

  @ParameterizedTest
  @ValueSource(strings = {JOIN, WINDOW})
  void aSortedWriteMakesSortedFiles(String sql) {
    Dataset<Row> written =
        rewriting(s -> {
          s.sql(sql).sortWithinPartitions("k").write().parquet(target());
          return s.read().parquet(target());
        });
    assertThat(WrittenFiles.of(written, "k"))
        .hasSizeGreaterThan(3)
        .allSatisfy(file -> assertSorted(file, 0));
  }

  @Test
  void aBucketedWriteMakesSortedBucketsThatAJoinCanTrust() {
    try {
      Dataset<Row> table =
          rewriting(s -> {
            s.sql(JOIN)
                .write()
                .bucketBy(3, "k")
                .sortBy("k")
                .option("path", target())
                .saveAsTable("proof_buckets");
            return s.table("proof_buckets");
          });
      assertThat(WrittenFiles.of(table, "k")).allSatisfy(file -> assertSorted(file, 0));
      String join = "SELECT id, name FROM %s JOIN dims USING (k)";
      assertThat(Sessions.unskew().sql(join.formatted("proof_buckets")).collectAsList())
          .containsExactlyInAnyOrderElementsOf(plainRows(join.formatted("(" + JOIN + ")")));
    } finally {
      Sessions.unskew().sql("DROP TABLE IF EXISTS proof_buckets");
    }
  }

  @ParameterizedTest
  @CsvSource({"true, 0", "true, 3", "false, 3"})
  void aVersion2SinkGetsTheDistributionAndOrderThatItRequires(boolean isStrict, int partitions) {
    for (String sql : List.of(JOIN, WINDOW)) {
      List<List<Long>> keys = ClusteredSink.write(Sessions.unskew().sql(sql), isStrict, partitions);
      assertThat(keys.stream().flatMap(List::stream)).hasSameSizeAs(plainRows(sql));
      assertThat(keys.stream().flatMap(task -> task.stream().distinct())).doesNotHaveDuplicates();
      assertThat(keys).allSatisfy(task -> assertThat(task).isSorted());
    }
  }

  @Test
  void dynamicPartitionPruningStillPrunes() {
    Sessions.plain().table("facts").write().partitionBy("k2").parquet(target());
    Comparison comparison =
        Comparison.of(
                s -> {
                  s.read().parquet(target()).createOrReplaceTempView("by_k2");
                  return s.sql(
                      """
                      SELECT /*+ BROADCAST(wanted) */ id, rank() OVER (PARTITION BY k ORDER BY id)
                      FROM by_k2 JOIN (SELECT int(w) AS k2 FROM dims WHERE name = 'n7') wanted USING (k2)\
                      """);
                })
            .isRewritten();
    assertThat(comparison.plan()).containsPattern("dynamicpruningexpression\\(k2#\\d+ IN");
  }
}
