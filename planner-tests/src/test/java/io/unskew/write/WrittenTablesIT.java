package io.unskew.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.unskew.UnskewExtensions;
import io.unskew.decision.Decision;
import io.unskew.decision.Technique;
import io.unskew.report.DecisionLog;
import io.unskew.testing.WrittenFiles;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each write runs with Unskew off, and then on with failing tasks. Delta and Iceberg need
 * -Ptable-formats.
 */
class WrittenTablesIT {
  private static final String FORMATS = "unskew.tableFormats";
  private static final String SOURCE =
      "(SELECT id, IF(id % 4 > 0, 'hot', concat('r', id % 7)) AS region, pmod(xxhash64(id), 1000) AS cents FROM range(0, 600, 1, 4))";

  /** A type 2 dimension: each new version is staged again under a key that matches nothing. */
  private static final String HISTORY =
      """
      MERGE INTO $t t
      USING (SELECT id AS match, * FROM $source WHERE id % 5 > 1 UNION ALL SELECT $key, * FROM $source WHERE id % 5 > 0) s
      ON t.id = s.match
      WHEN MATCHED AND t.cents > 100 THEN UPDATE SET cents = -1
      WHEN NOT MATCHED THEN INSERT (id, region, cents) VALUES (s.id, s.region, s.cents + 1)\
      """;

  @TempDir static Path folder;
  private static SparkSession spark;
  private static int tables;

  private record Written(String plain, String split, List<Decision> applied) {
    Set<Technique> techniques() {
      return applied.stream()
          .flatMap(made -> made.remedy().techniques().stream())
          .collect(Collectors.toSet());
    }
  }

  @BeforeAll
  static void start() {
    SparkSession.Builder builder =
        SparkSession.builder()
            .master("local[2,3]")
            .withExtensions(new UnskewExtensions())
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.hadoop.fs.file.impl", FailingFileSystem.class.getName())
            .config("spark.hadoop.fs.file.impl.disable.cache", "true")
            .config("spark.sql.warehouse.dir", folder.toUri().toString())
            .config("spark.sql.artifact.isolation.enabled", "false")
            .config("spark.sql.codegen.cache.maxEntries", "2000")
            .config("spark.sql.sources.partitionOverwriteMode", "dynamic")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.autoBroadcastJoinThreshold", "-1")
            .config("spark.unskew.force", "true")
            .config("spark.unskew.strict", "true");
    if (Boolean.getBoolean(FORMATS)) {
      builder
          .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
          .config("spark.databricks.delta.snapshotPartitions", "1")
          .config(
              "spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
          .config("spark.sql.catalog.ice", "org.apache.iceberg.spark.SparkCatalog")
          .config("spark.sql.catalog.ice.type", "hadoop")
          .config("spark.sql.catalog.ice.warehouse", folder.resolve("ice").toUri().toString());
    }
    spark = builder.getOrCreate();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  private static String create(String definition) {
    String table = (definition.startsWith("iceberg") ? "ice.db.t" : "t") + tables++;
    spark.conf().set("spark.unskew.enabled", false);
    spark.sql(
        "CREATE TABLE %s (id BIGINT, cents BIGINT, region STRING) USING %s"
            .formatted(table, definition));
    spark.sql("INSERT INTO %s SELECT id, cents, region FROM %s".formatted(table, SOURCE));
    return table;
  }

  private static void run(String statement, String table) {
    spark.sql(statement.replace("$t", table).replace("$source", SOURCE));
  }

  private static Written write(String definition, String statement) {
    String plain = create(definition);
    run(statement, plain);
    String split = create(definition);
    DecisionLog.of(spark).clear();
    FailingFileSystem.FAILURES.set(0);
    spark.conf().set("spark.unskew.enabled", true);
    FailingFileSystem.isFailing = true;
    try {
      run(statement, split);
    } finally {
      FailingFileSystem.isFailing = false;
      spark.conf().set("spark.unskew.enabled", false);
    }
    assertThat(FailingFileSystem.FAILURES).hasPositiveValue();
    assertThat(spark.table(split).collectAsList())
        .containsExactlyInAnyOrderElementsOf(spark.table(plain).collectAsList());
    return new Written(
        plain, split, DecisionLog.of(spark).recent().stream().filter(Decision::isApplied).toList());
  }

  private static Map<String, List<List<Row>>> filesByRegion(String table) {
    return WrittenFiles.byValue(WrittenFiles.of(spark.table(table), "region", "cents"));
  }

  private static void overwritesSorted(String definition, boolean isDivided) {
    Written written =
        write(
            definition,
            "INSERT OVERWRITE $t SELECT id, cents + 1 AS c, region FROM $source WHERE region <> 'r3' DISTRIBUTE BY region SORT BY region, c");
    assertThat(written.techniques()).contains(Technique.ORDER_RANGES);
    Map<String, List<List<Row>>> files = filesByRegion(written.split());
    assertThat(files.remove("r3")).as("the partition that is not overwritten").isNotEmpty();
    files.values().forEach(ofRegion -> WrittenFiles.assertSortedWithoutOverlap(ofRegion, 1));
    assertThat(files.get("hot").size() > 1).isEqualTo(isDivided);
  }

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "orc", "csv"})
  void aDynamicOverwriteOfFiles(String format) {
    overwritesSorted(format + " PARTITIONED BY (region)", !format.equals("csv"));
  }

  @ParameterizedTest
  @EnabledIfSystemProperty(named = FORMATS, matches = "true")
  @ValueSource(
      strings = {
        "delta PARTITIONED BY (region)",
        "iceberg PARTITIONED BY (region) TBLPROPERTIES ('write.distribution-mode' = 'none')"
      })
  void aDynamicOverwriteOfATable(String definition) {
    overwritesSorted(definition, true);
  }

  @Test
  @EnabledIfSystemProperty(named = FORMATS, matches = "true")
  void aDeltaMergeDividesItsJoinAndItsHotPartition() {
    Written written = write("delta PARTITIONED BY (region)", HISTORY.replace("$key", "NULL"));
    assertThat(written.applied()).extracting(Decision::operator).contains("Join", "Write");
    assertThat(filesByRegion(written.split()).get("hot"))
        .hasSizeGreaterThan(filesByRegion(written.plain()).get("hot").size());
    assertSameCounts(written, "DESCRIBE HISTORY $t", "operationMetrics", "num.*Rows.*");
  }

  @ParameterizedTest
  @EnabledIfSystemProperty(named = FORMATS, matches = "true")
  @CsvSource({
    "copy-on-write, 2, NULL, PARTITIONED BY (region)",
    "copy-on-write, 2, -1, ''",
    "merge-on-read, 2, NULL, 'PARTITIONED BY (truncate(1, region))'",
    "merge-on-read, 3, NULL, ''"
  })
  void anIcebergMergeKeepsUnmatchedRowsApart(
      String mode, int version, String key, String partitioning) {
    Written written =
        write(
            "iceberg %s TBLPROPERTIES ('write.merge.mode' = '%s', 'format-version' = '%d')"
                .formatted(partitioning, mode, version),
            HISTORY.replace("$key", key));
    assertThat(written.techniques()).contains(Technique.UNMATCHED_APART);
    if (!partitioning.isEmpty() || version == 3) {
      assertThat(written.techniques()).contains(Technique.HOT_VALUES);
    }
    assertSameCounts(
        written,
        "SELECT summary FROM $t.snapshots ORDER BY committed_at DESC",
        "summary",
        ".*(records|deletes|dvs|-rows-.*)");
  }

  @ParameterizedTest
  @EnabledIfSystemProperty(named = FORMATS, matches = "true")
  @CsvSource({"delta, MULTIPLE_SOURCE_ROW_MATCHING", "iceberg, MERGE_CARDINALITY_VIOLATION"})
  void aTargetRowThatMatchesTwiceStillFailsTheMerge(String format, String error) {
    String table = create(format);
    DecisionLog.of(spark).clear();
    spark.conf().set("spark.unskew.enabled", true);
    // The two matches are in the first and the last map task of the source.
    String twice = HISTORY.replace("$key", "IF(id IN (1, 599), 5, NULL)");
    assertThatThrownBy(() -> run(twice, table)).hasStackTraceContaining(error);
    assertThat(DecisionLog.of(spark).recent())
        .anyMatch(made -> made.isApplied() && made.operator().equals("Join"));
  }

  @ParameterizedTest
  @EnabledIfSystemProperty(named = FORMATS, matches = "true")
  @ValueSource(strings = {"delta", "iceberg"})
  void aMergeIntoAHotTarget(String format) {
    Written written =
        write(
            format,
            "MERGE INTO $t t USING (SELECT region, max(cents) AS cents FROM $source GROUP BY region) s ON t.region = s.region WHEN MATCHED THEN UPDATE SET cents = s.cents + t.id");
    assertThat(written.applied()).extracting(Decision::operator).contains("Join");
  }

  private static void assertSameCounts(
      Written written, String newestFirst, String column, String names) {
    Function<String, Map<String, String>> counts =
        table -> {
          Map<String, String> all =
              new HashMap<>(
                  spark
                      .sql(newestFirst.replace("$t", table))
                      .select(column)
                      .first()
                      .<String, String>getJavaMap(0));
          all.keySet().removeIf(name -> !name.matches(names));
          return all;
        };
    assertThat(counts.apply(written.split()))
        .hasSizeGreaterThan(2)
        .isEqualTo(counts.apply(written.plain()));
  }

  @Test
  @EnabledIfSystemProperty(named = FORMATS, matches = "true")
  void aConnectorsOwnRowsCanBeSpread() {
    Written written =
        write(
            "iceberg TBLPROPERTIES ('write.format.default' = 'avro')",
            "INSERT INTO $t SELECT id, cents, regexp_replace(region, 'h.', '') FROM $t");
    assertThat(written.techniques()).contains(Technique.SPREAD_ROWS);
  }
}
