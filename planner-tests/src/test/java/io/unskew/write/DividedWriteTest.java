package io.unskew.write;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.LongSuite;
import io.unskew.testing.Sessions;
import io.unskew.testing.WrittenFiles;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A repartition before a write, whose hot partition goes to several writers where readers cannot
 * care.
 */
@LongSuite
class DividedWriteTest {
  /** Most values of s are 'hot'. Forty rare ones are in every map task. */
  private static final String ROWS =
      "SELECT IF(id % 4 > 0, 'hot', concat('s', id % 41)) AS s, id, pmod(xxhash64(id), 300) AS v FROM range(0, 1600, 1, 4)";

  @TempDir Path folder;

  private Comparison writing(
      String format,
      UnaryOperator<Dataset<Row>> layout,
      UnaryOperator<DataFrameWriter<Row>> options) {
    return Comparison.of(
            s -> {
              options
                  .apply(layout.apply(s.sql(ROWS)).write().mode("overwrite").format(format))
                  .save(folder.toString());
              return read(s, format);
            })
        .with("spark.sql.shuffle.partitions", 2);
  }

  private Dataset<Row> read(SparkSession session, String format) {
    return session
        .read()
        .format(format)
        .schema("id long, v long, s string")
        .load(folder.toString());
  }

  private Map<String, List<List<Row>>> filesByValue(String format) {
    return WrittenFiles.byValue(WrittenFiles.of(read(Sessions.plain(), format), "s", "v"));
  }

  private void assertOnlyTheHotValueIsDivided(String format) {
    Map<String, List<List<Row>>> files = filesByValue(format);
    assertThat(files.remove("hot")).hasSizeGreaterThan(2);
    assertThat(files).hasSizeGreaterThan(15);
    assertThat(files.values()).allMatch(ofValue -> ofValue.size() == 1);
  }

  private static Dataset<Row> byKey(Dataset<Row> rows) {
    return rows.repartition(col("s"));
  }

  @ParameterizedTest
  @CsvSource({"parquet, 0", "orc, 0", "csv, 1000"})
  void dividesTheHotFolder(String format, int maxRecords) {
    writing(
            format,
            DividedWriteTest::byKey,
            write -> write.option("MaxRecordsPerFile", maxRecords).partitionBy("s"))
        .isRewritten(Technique.HOT_VALUES);
    assertOnlyTheHotValueIsDivided(format);
  }

  @Test
  void keepsEachColdValueInOneFile() {
    for (UnaryOperator<Dataset<Row>> layout :
        List.<UnaryOperator<Dataset<Row>>>of(
            DividedWriteTest::byKey,
            rows -> rows.repartition(2, col("s")),
            rows -> rows.sparkSession().sql("SELECT /*+ REBALANCE(s) */ * FROM (" + ROWS + ")"),
            rows -> rows.repartitionByRange(2, col("s")))) {
      writing("parquet", layout, write -> write.partitionBy("s"))
          .with("spark.sql.adaptive.coalescePartitions.enabled", false)
          .isRewritten(Technique.HOT_VALUES);
      assertOnlyTheHotValueIsDivided("parquet");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void sortedFilesDoNotOverlap(boolean isPartitioned) {
    writing(
            "parquet",
            rows -> byKey(rows).sortWithinPartitions("s", "v"),
            write -> isPartitioned ? write.partitionBy("s") : write)
        .isRewritten(Technique.ORDER_RANGES);
    Map<String, List<List<Row>>> files = filesByValue("parquet");
    assertThat(files.get("hot")).hasSizeGreaterThan(2);
    files.forEach((value, ofValue) ->
        WrittenFiles.assertSortedWithoutOverlap(
            ofValue.stream()
                .map(file -> file.stream().filter(row -> row.getString(0).equals(value)).toList())
                .toList(),
            1));
  }

  @Test
  void dividesTheWriteAfterAWindowOnTheSameKey() {
    writing(
            "parquet",
            rows ->
                byKey(rows).selectExpr("s", "id", "sum(v) OVER (PARTITION BY s ORDER BY id) AS v"),
            write -> write.partitionBy("s"))
        .isRewritten(Technique.ORDER_RANGES);
    assertThat(filesByValue("parquet").get("hot")).hasSizeGreaterThan(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"csv", "json"})
  void textKeepsOneFileAValueAndItsSortIsStillParallel(String format) {
    writing(
            format,
            rows -> byKey(rows).sortWithinPartitions("s", "v"),
            write -> write.partitionBy("s"))
        .isDeclined(Reason.ONE_FILE_A_VALUE)
        .isRewritten(Technique.RESTORED_LAYOUT);
    assertThat(filesByValue(format).values()).hasSize(42).allMatch(files -> files.size() == 1);

    writing(format, rows -> rows.orderBy("s"), write -> write.partitionBy("s"))
        .isDeclined(Reason.ONE_FILE_A_VALUE);
    assertThat(filesByValue(format).values()).hasSize(42).allMatch(files -> files.size() == 1);
  }

  @Test
  void aSingleFileStaysOne() {
    for (UnaryOperator<Dataset<Row>> layout :
        List.<UnaryOperator<Dataset<Row>>>of(
            rows -> rows.repartition(1),
            rows -> rows.repartition(1, col("s")),
            rows -> byKey(rows).coalesce(1))) {
      writing("parquet", layout, write -> write).compare();
      assertThat(read(Sessions.plain(), "parquet").inputFiles()).hasSize(1);
    }
  }

  @Test
  void theSwitchKeepsEveryLayout() {
    writing("parquet", DividedWriteTest::byKey, write -> write.partitionBy("s"))
        .with("spark.unskew.write.enabled", false)
        .isDeclined(Reason.DISABLED);
    assertThat(filesByValue("parquet").values()).allMatch(files -> files.size() == 1);
  }

  @Test
  void aBucketKeepsItsOneFile() {
    Comparison.of(
            s -> {
              s.sql("DROP TABLE IF EXISTS one_file_a_bucket");
              s.sql(ROWS)
                  .repartition(3, col("s"))
                  .write()
                  .mode("overwrite")
                  .bucketBy(3, "s")
                  .option("path", folder.toString())
                  .saveAsTable("one_file_a_bucket");
              return s.table("one_file_a_bucket");
            })
        .isDeclined(Reason.ONE_FILE_A_VALUE);
    assertThat(read(Sessions.plain(), "parquet").inputFiles()).hasSize(3);
    Sessions.unskew().sql("DROP TABLE one_file_a_bucket");
  }

  @Test
  void anEmptyStringAndNullShareTheirFolder() {
    writing(
            "parquet",
            rows ->
                byKey(
                    rows.selectExpr("IF(s = 'hot', IF(id % 2 = 0, '', NULL), s) AS s", "id", "v")),
            write -> write.partitionBy("s"))
        .isRewritten(Technique.HOT_VALUES);
  }

  @Test
  void sortsAHotRangeByItsFolders() {
    writing(
            "parquet",
            rows ->
                rows.withColumn("s", expr("concat('f', id % 3)"))
                    .repartitionByRange(2, expr("least(v, 50)")),
            write -> write.partitionBy("s"))
        .isRewritten();
  }

  @ParameterizedTest
  @CsvSource({"csv, true", "parquet, false"})
  void aRepartitionShowsThroughAJoinOnItsKey(String format, boolean isOn) {
    writing(
            format,
            rows -> byKey(rows).join(rows.select("s").distinct(), "s"),
            write -> write.partitionBy("s"))
        .with("spark.unskew.write.enabled", isOn)
        .isRewritten(Technique.RESTORED_LAYOUT);
    assertThat(filesByValue(format).values()).hasSize(42).allMatch(files -> files.size() == 1);
  }

  @Test
  void aSeededSampleStaysWhatItWas() {
    writing(
            "parquet",
            rows ->
                byKey(
                        rows.sparkSession()
                            .range(0, 900, 1, 1)
                            .selectExpr("string(least(id, 9)) AS s", "id", "id AS v"))
                    .sample(0.1, 42),
            write -> write)
        .isDeclined(Reason.NON_DETERMINISTIC);
  }
}
