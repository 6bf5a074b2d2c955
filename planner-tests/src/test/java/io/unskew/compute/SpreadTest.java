package io.unskew.compute;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.LongSuite;
import io.unskew.testing.Sessions;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Costly work on uneven inputs, with default settings on 64 slots. */
@LongSuite
class SpreadTest {
  private static final int ROWS = 60_000;

  @TempDir static Path folder;

  @BeforeAll
  static void createInputs() {
    Functions.register();
    SparkSession plain = Sessions.plain();
    plain
        .range(0, ROWS, 1, 1)
        .selectExpr("xxhash64(id) % 1000000 AS id")
        .write()
        .option("compression", "gzip")
        .csv(path("gzip"));
    plain
        .range(0, 10L * ROWS, 1, 10)
        .selectExpr(
            "id", "IF(id = 777, 300000, 1) AS n", "array_repeat(id, IF(id = 777, 300000, 1)) AS a")
        .write()
        .parquet(path("files"));
    Sessions.inBoth(s -> {
      s.read().schema("id long").csv(path("gzip")).createOrReplaceTempView("gzip");
      s.read().parquet(path("files")).createOrReplaceTempView("files");
    });
  }

  private static String path(String name) {
    return folder.resolve(name).toString();
  }

  private static Comparison byDefault(Comparison query) {
    return query
        .with("spark.unskew.force", false)
        .with("spark.sql.autoBroadcastJoinThreshold", "10m")
        .inOrder();
  }

  private static Comparison byDefault(String sql) {
    return byDefault(Comparison.of(sql));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "SELECT id, costly(id) FROM gzip | costly, the uneven input Scan csv",
        "SELECT id FROM gzip WHERE costly(id) % 3 = 0 | costly",
        "SELECT costly(id) % 7, count(*), max(id) FROM gzip GROUP BY 1 | costly",
        "SELECT sum(costly(id) / 7D) FROM (SELECT id FROM gzip WHERE costly(id) > 5) | costly",
        "SELECT left(sha2(repeat(string(id), 700), 256), 4) FROM gzip | sha2",
        "SELECT costly(id) FROM files WHERE id < 60000 | the uneven input Scan parquet",
        "SELECT max(costly(i)) FROM files LATERAL VIEW explode(sequence(1L, n)) AS i | explode",
        "SELECT max(costly(i + p)) FROM files LATERAL VIEW posexplode(a) AS p, i | posexplode",
        "SELECT costly(id) FROM range(0, 60000, 1, 2) | Range",
        "SELECT g.id, r.id FROM gzip g JOIN range(100) r ON levenshtein(string(g.id), string(r.id * 999)) < 2 | levenshtein, a nested-loop join"
      })
  void givesTheSameRowsInTheSameOrderAndNamesTheCause(String sql, String cause) {
    assertThat(byDefault(sql).isRewritten(Technique.SPREAD_ROWS).decisions())
        .anyMatch(made -> made.isApplied() && made.explanation().contains(cause));
  }

  @Test
  void spreadsASequenceAsLongAsAHotGroup() {
    byDefault(
            "SELECT k, costly(i) FROM (SELECT IF(id % 5 < 3, -1, id % 3000) AS k, count(*) AS n FROM range(0, 100000, 1, 4) GROUP BY 1) LATERAL VIEW explode(sequence(1, n)) AS i")
        .with("spark.sql.shuffle.partitions", 20)
        .with("spark.sql.adaptive.coalescePartitions.enabled", false)
        .isRewritten(Technique.SPREAD_ROWS);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 511, 512, 513, 65536, 65537, 140001})
  void losesNoRowAtTheEndsOfBlocks(int rows) {
    Comparison.of(
            "SELECT count(*), sum(xxhash64(id, n) %% 999) FROM (SELECT id, monotonically_increasing_id() AS n FROM range(0, %d, 1, 1) WHERE costly(id) >= 0)"
                .formatted(rows))
        .with("spark.unskew.forcedSplits", 7)
        .inOrder()
        .isRewritten(Technique.SPREAD_ROWS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"JOIN", "LEFT JOIN", "LEFT SEMI JOIN", "LEFT ANTI JOIN"})
  void spreadsTheStreamedSideOfANestedLoop(String join) {
    Comparison.of(
            "SELECT /*+ BROADCAST(r) */ * FROM range(0, 500, 1, 3) l "
                + join
                + " range(9) r ON costly(l.id + r.id) % 11 = 0")
        .inOrder()
        .isRewritten(Technique.SPREAD_ROWS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"RIGHT JOIN", "FULL JOIN"})
  void leavesANestedLoopThatKeepsUnmatchedBroadcastRows(String join) {
    assertThat(
            Comparison.of(
                    "SELECT /*+ BROADCAST(r) */ * FROM range(0, 50, 1, 3) l "
                        + join
                        + " range(9) r ON costly(l.id + r.id) % 101 = 0")
                .compare()
                .decisions())
        .isEmpty();
  }

  @Test
  void callsTheFunctionOnceForEachRow() {
    Functions.CALLS.set(0);
    byDefault("SELECT costly(id) FROM gzip").isRewritten();
    assertThat(Functions.CALLS).hasValue(2L * ROWS);
  }

  @Test
  void doesNotCallItForRowsThatAJoinDrops() {
    Functions.CALLS.set(0);
    Comparison.of(
            "SELECT /*+ BROADCAST(r) */ c FROM (SELECT id, costly(id) AS c FROM range(0, 900, 1, 1)) JOIN range(10) r USING (id)")
        .isRewritten();
    assertThat(Functions.CALLS).hasValue(20);
  }

  @ParameterizedTest
  @ValueSource(strings = {"rand(7)", "monotonically_increasing_id()", "spark_partition_id()"})
  void keepsWhatDependsOnTheTaskBeforeAndAfter(String function) {
    Comparison.of(s ->
            s.range(0, 999, 1, 3)
                .withColumn("before", expr(function))
                .where("costly(id) % 2 = 0 OR before < 0")
                .withColumn("after", expr(function)))
        .inOrder()
        .isRewritten(Technique.SPREAD_ROWS);
    byDefault("SELECT costly(id), " + function + " FROM gzip").isDeclined(Reason.NON_DETERMINISTIC);
  }

  @Test
  void keepsTheNameOfTheFile() {
    byDefault("SELECT input_file_name() FROM gzip WHERE costly(id) % 9 = 0")
        .isDeclined(Reason.NON_DETERMINISTIC);
  }

  @Test
  void spreadsATypedMap() {
    byDefault(
            Comparison.of(s ->
                s.table("gzip")
                    .map(
                        (MapFunction<Row, Long>) row -> Functions.costly(row.getLong(0)),
                        Encoders.LONG())
                    .toDF()))
        .isRewritten(Technique.SPREAD_ROWS);
  }

  @Test
  void spreadsALopsidedCache() {
    byDefault(
            Comparison.of(s -> {
              Dataset<Row> cached =
                  s.range(0, 20L * ROWS, 1, 20).where("id < 60000 OR id % 1000 = 0").toDF().cache();
              cached.count();
              return cached.selectExpr("costly(id)");
            }))
        .isRewritten(Technique.SPREAD_ROWS);
    Sessions.plain().catalog().clearCache();
  }

  @Test
  void writesTheSameFiles() {
    byDefault(
            Comparison.of(s -> {
              s.sql("SELECT id, costly(id) AS c FROM gzip")
                  .write()
                  .mode("overwrite")
                  .parquet(path("out"));
              assertThat(s.read().parquet(path("out")).inputFiles()).hasSize(1);
              return s.read().parquet(path("out"));
            }))
        .isRewritten(Technique.SPREAD_ROWS);
  }

  @Test
  void worksAheadOfACoalesce() {
    byDefault(
            "SELECT /*+ COALESCE(1) */ left(sha2(repeat(string(id), 900), 256), 4) FROM range(0, 64000, 1, 64)")
        .isRewritten(Technique.AHEAD_OF_COALESCE);
    Comparison.of(
            "SELECT /*+ COALESCE(1) */ id, rank() OVER (PARTITION BY k ORDER BY id) FROM facts")
        .with("spark.sql.adaptive.coalescePartitions.enabled", false)
        .isRewritten(Technique.AHEAD_OF_COALESCE, Technique.ORDER_RANGES);
  }

  @Test
  void keepsAUsersFunctionWithinACoalesce() {
    byDefault("SELECT /*+ COALESCE(1) */ id FROM range(0, 64000, 1, 8) WHERE costly(id) = 5")
        .isDeclined(Reason.CONFINED);
  }

  @Test
  void aLimitStillEndsEarly() {
    Functions.CALLS.set(0);
    assertThat(byDefault("SELECT costly(id) FROM gzip LIMIT 5").compare().decisions()).isEmpty();
    Sessions.unskew().sql("SELECT costly(id) FROM gzip").javaRDD().take(5);
    assertThat(Functions.CALLS).hasValueLessThan(100);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT trivial(id), md5(string(id)) FROM gzip",
        "SELECT max(costly(id)) FROM files",
        "SELECT max(costly(id)) FROM files WHERE id % 10 = 0",
        "SELECT max(costly(i)) FROM files LATERAL VIEW explode(sequence(1L, least(n, 2))) AS i",
        "SELECT max(trivial(i)) FROM files LATERAL VIEW explode(a) AS i",
        "SELECT costly(id) FROM range(0, 50, 1, 1)",
        "SELECT /*+ COALESCE(1) */ id + 1 FROM files WHERE id % 100 = 0",
        "SELECT sum(a.id * 0.5D) FROM gzip a JOIN range(200) b ON a.id < b.id"
      })
  void leavesCheapAndEvenWorkAlone(String sql) {
    assertThat(byDefault(sql).with("spark.sql.files.openCostInBytes", "64m").compare().plan())
        .doesNotContain("Unskew");
  }

  @Test
  void theSwitchAndADryRunChangeNothing() {
    String sql = "SELECT costly(id) FROM gzip";
    assertThat(byDefault(sql).with("spark.unskew.compute.enabled", false).compare().decisions())
        .isEmpty();
    byDefault(sql).with("spark.unskew.dryRun", true).isDeclined(Reason.DRY_RUN);
  }

  @Test
  void shufflesNoObjects() {
    Comparison.of(s ->
            s.range(0, 99, 1, 1)
                .filter((FilterFunction<Long>) n -> n > 3)
                .map((MapFunction<Long, Long>) Functions::costly, Encoders.LONG())
                .toDF())
        .inOrder()
        .isRewritten(Technique.SPREAD_ROWS);
    assertThat(
            Comparison.of(s ->
                    s.range(0, 99, 1, 1)
                        .map((MapFunction<Long, Long>) Functions::costly, Encoders.LONG())
                        .filter((FilterFunction<Long>) n -> n > 3)
                        .mapPartitions(
                            (MapPartitionsFunction<Long, Long>) rows -> rows, Encoders.LONG())
                        .toDF())
                .inOrder()
                .compare()
                .plan())
        .doesNotContain("Unskew");
  }

  @Test
  void theLengthOfASequenceIsNotAskedOfAUsersFunction() {
    Functions.CALLS.set(0);
    Comparison.of(s ->
            s.range(0, 50, 1, 2)
                .repartition(col("id"))
                .selectExpr("explode(sequence(0L, costly(id) % 3))"))
        .compare();
    assertThat(Functions.CALLS).hasValue(100);
  }

  @Test
  void computesNoColumnOfARowThatSparkDrops() {
    Functions.CALLS.set(0);
    Comparison.of(s -> s.range(0, 5000, 1, 1).selectExpr("costly(id)").sample(0.01, 1))
        .inOrder()
        .compare();
    assertThat(Functions.CALLS).hasValueLessThan(500);

    Comparison.of(s ->
            s.range(0, 99, 1, 1)
                .selectExpr("id", "7 / (id - 50) AS r")
                .join(s.range(99).hint("broadcast"), "id")
                .withColumn("u", expr("costly(id)"))
                .join(s.range(40).hint("broadcast"), "id"))
        .isRewritten(Technique.SPREAD_ROWS);
  }

  @Test
  void aCacheKeepsTheTasksThatTheQueryChose() {
    byDefault(
            Comparison.of(s -> {
              Dataset<Row> cached = s.range(0, ROWS, 1, 1).toDF().repartition(2).cache();
              cached.count();
              return cached.where("costly(id) = 5");
            }))
        .isDeclined(Reason.CONFINED);
    Sessions.plain().catalog().clearCache();
  }

  @Test
  void aFunctionOfPartitionsStaysUnderItsCoalesce() {
    assertThat(
            Comparison.of(s ->
                    s.range(0, 99, 1, 2)
                        .repartition(col("id"))
                        .mapPartitions(
                            (MapPartitionsFunction<Long, Long>) rows -> rows, Encoders.LONG())
                        .coalesce(2)
                        .toDF())
                .with("spark.sql.adaptive.coalescePartitions.enabled", false)
                .compare()
                .plan())
        .doesNotContain("Rejoin");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM (SELECT id, monotonically_increasing_id() AS m, 7 / (id - 50) AS r FROM range(0, 99, 1, 1)) WHERE id <> 50 AND costly(id) >= 0",
        "SELECT id % 9, sum(id) / sum(id % 9) FROM range(0, 99, 1, 2) GROUP BY 1 HAVING sum(id % 9) <> 0 AND costly(count(*)) >= 0 SORT BY 1"
      })
  void raisesNoErrorInARowThatIsFilteredOut(String sql) {
    assertThat(Comparison.of(sql).compare().plan()).doesNotContain("Spread");
  }

  @Test
  void aFunctionThatKeepsStateStaysInItsTask() {
    AtomicLong counter = new AtomicLong();
    UDF1<Long, Long> next = id -> counter.incrementAndGet();
    byDefault(
            Comparison.of(s ->
                s.table("gzip")
                    .select(
                        functions
                            .udf(next, DataTypes.LongType)
                            .asNondeterministic()
                            .apply(col("id")))))
        .isDeclined(Reason.NON_DETERMINISTIC);
  }

  @Test
  void aFilterAfterARepartitionStaysConfinedWhenSparkMovesIt() {
    byDefault(Comparison.of(s -> s.table("gzip").repartition(1).where("costly(id) = 5")))
        .isDeclined(Reason.CONFINED);
  }

  @Test
  void aConnectorIsSpreadOnlyWhereNoSecondActionCouldSeeOldRows() {
    Function<SparkSession, Dataset<Row>> read =
        s -> s.read().schema("id long").csv(path("gzip")).where("costly(id) < 9");
    Comparison.of(read)
        .with("spark.sql.sources.useV1SourceList", "")
        .isDeclined(Reason.UNSUPPORTED_OPERATOR);
    Comparison.of(read.andThen(rows -> rows.groupBy().count()))
        .with("spark.sql.sources.useV1SourceList", "")
        .isRewritten(Technique.SPREAD_ROWS);
  }
}
