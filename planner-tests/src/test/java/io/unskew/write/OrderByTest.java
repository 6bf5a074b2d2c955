package io.unskew.write;

import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.Jobs;
import io.unskew.testing.ManyCases;
import io.unskew.testing.Sessions;
import io.unskew.testing.WrittenFiles;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A hot value in an ORDER BY, which a shuffle by range leaves in one partition. */
@ManyCases
class OrderByTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "s",
        "s DESC",
        "lower(s) NULLS LAST",
        "s, k2",
        "t",
        "nvl(k, 7) DESC",
        "array(nvl(k, 7))",
        "IF(id % 4 > 0, 0D, d)"
      })
  void keepsTheTotalOrder(String order) {
    String keys = order.replaceAll(" (DESC|NULLS LAST)", "");
    Comparison.of(
            "SELECT %s FROM (SELECT * FROM facts WHERE NOT d <=> 0) ORDER BY %s"
                .formatted(keys, order))
        .with("spark.sql.shuffle.partitions", 5)
        .inOrder()
        .isRewritten(Technique.HOT_VALUES);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "NULLS LAST", "DESC", "DESC NULLS FIRST"})
  void dividesAHotNull(String direction) {
    Comparison.of("SELECT IF(id % 3 = 0, id, NULL) AS n FROM facts ORDER BY n " + direction)
        .inOrder()
        .isRewritten(Technique.HOT_VALUES);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 7})
  void tiesFallInTheOrderOfTheMapTasks(int mapTasks) {
    Comparison.of(
            "SELECT id, IF(id %% 5 < 3, 'm', string(id %% 7)) AS s FROM range(0, 300, 1, %d) ORDER BY s DESC"
                .formatted(mapTasks))
        .inOrder()
        .isRewritten(Technique.HOT_VALUES);
  }

  @Test
  void aShuffleByTheFirstKeyAloneLeavesTheHotRowsToBeSorted(@TempDir Path folder) {
    Comparison.of(
            s -> {
              s.table("facts")
                  .repartitionByRange(col("s"))
                  .orderBy("s", "t")
                  .select("s", "t")
                  .write()
                  .mode("overwrite")
                  .parquet(folder.toString());
              return s.read().parquet(folder.toString()).where("s = 'hot'");
            })
        .inOrder()
        .compare();
  }

  @Test
  void rowsAreNumberedInOrder() {
    Comparison.of(s ->
            s.sql("SELECT s FROM facts ORDER BY s")
                .selectExpr("s", "monotonically_increasing_id() AS n")
                .orderBy("n")
                .select("s"))
        .inOrder()
        .isRewritten(Technique.HOT_VALUES);
  }

  @Test
  void aFunctionOfPartitionsStillSeesAValueWhole() {
    Comparison.of(s ->
            s.sql("SELECT s FROM facts ORDER BY s").selectExpr("s", "spark_partition_id() AS p"))
        .isDeclined(Reason.ORDER_RELIED_ON);
  }

  @Test
  void theFilesOfAWriteFollowEachOther(@TempDir Path folder) {
    Jobs.rewriting(s -> {
      s.sql("SELECT nvl(k, 7) AS k, id FROM facts ORDER BY k")
          .write()
          .mode("overwrite")
          .parquet(folder.toString());
      return folder;
    });
    List<List<Row>> files =
        WrittenFiles.of(Sessions.plain().read().parquet(folder.toString()), "k");
    assertThat(WrittenFiles.byValue(files).get("7")).hasSizeGreaterThan(2);
    assertThat(
            files.stream()
                .sorted(Comparator.comparing(file -> file.get(0).getString(1)))
                .flatMap(List::stream)
                .map(row -> row.getLong(0))
                .toList())
        .hasSize(240)
        .isSorted();
  }
}
