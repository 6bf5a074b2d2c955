package io.unskew.layout;

import static io.unskew.testing.Jobs.JOIN;
import static io.unskew.testing.Jobs.WINDOW;
import static io.unskew.testing.Jobs.plainRows;
import static io.unskew.testing.Jobs.rewriting;
import static org.apache.commons.lang3.reflect.MethodUtils.invokeMethod;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.monotonically_increasing_id;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Decision;
import io.unskew.decision.Technique;
import io.unskew.report.DecisionLog;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import io.unskew.testing.Sessions;
import io.unskew.testing.Trial;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Observation;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.ExplainMode;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What jobs rely on besides the rows themselves. */
@ManyCases
class RelianceTest {

  private static final String PERCENTILE =
      "SELECT k, percentile(v, 0.3) AS p FROM facts GROUP BY k";

  private static List<List<Row>> partitions(Dataset<Row> rows) {
    return rows.javaRDD().glom().collect();
  }

  private static void assertCoLocated(List<List<Row>> partitions) {
    assertThat(partitions.stream().flatMap(p -> p.stream().map(row -> row.get(0)).distinct()))
        .contains(7L)
        .doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(strings = {JOIN, WINDOW})
  void aRepartitionKeepsEachKeyInOnePartition(String sql) {
    Dataset<Row> rows = Sessions.unskew().sql(sql);
    assertCoLocated(partitions(rows.repartition(col("k"))));
    assertCoLocated(partitions(rows.repartition(3, col("k")).filter("id <> 5")));
    assertCoLocated(partitions(rows.repartition(col("k")).localCheckpoint()));
    assertThat(partitions(rows.repartition(1))).hasSize(1);
    Dataset<Row> free = rewriting(s -> s.sql(sql).localCheckpoint());
    assertThat(partitions(free)).hasSizeGreaterThan(3);
  }

  @Test
  void mapPartitionsSeesWholeKeysInOrderAfterARepartitionAndSort() {
    MapPartitionsFunction<Row, String> describe =
        rows -> {
          List<Object> ids = new ArrayList<>();
          rows.forEachRemaining(row -> ids.add(row.get(1)));
          return List.of(ids.toString()).iterator();
        };
    Comparison.of(s ->
            s.sql(WINDOW)
                .repartition(3, col("k"))
                .sortWithinPartitions("k", "id")
                .mapPartitions(describe, Encoders.STRING())
                .groupBy("value")
                .count())
        .isRewritten(Technique.RESTORED_LAYOUT);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCachedResultServesOperatorsThatTrustItsLayout(boolean mayChangeLayout) {
    String perKey = "SELECT k, count(*), sum(w) FROM %s GROUP BY k";
    List<Row> expected = plainRows(perKey.formatted("(" + WINDOW + ")"));
    SparkSession session = Sessions.unskew();
    DecisionLog log = DecisionLog.of(session);
    log.clear();
    Sessions.with(
        session,
        Map.of("spark.sql.optimizer.canChangeCachedPlanOutputPartitioning", "" + mayChangeLayout),
        () -> {
          session.sql("CACHE TABLE cached AS " + WINDOW);
          try {
            return assertThat(session.sql(perKey.formatted("cached")).collectAsList())
                .containsExactlyInAnyOrderElementsOf(expected);
          } finally {
            session.catalog().dropTempView("cached");
          }
        });
    // By default Spark 3.5 plans a cache without adaptive execution.
    assertThat(log.recent().stream().anyMatch(Decision::isApplied))
        .isEqualTo(mayChangeLayout || !session.version().startsWith("3."));
  }

  @Test
  void aCheckpointServesOperatorsThatTrustItsLayout() {
    Comparison.of(s -> s.sql(JOIN).localCheckpoint().groupBy("k").count()).isRewritten();
  }

  @Test
  void aRedundantSortWithinPartitionsStillHolds() {
    for (List<Row> rows : rewriting(s -> partitions(s.sql(JOIN).sortWithinPartitions("k")))) {
      assertThat(rows.stream().map(row -> row.<Long>getAs("k")).toList())
          .isSortedAccordingTo(Comparator.nullsFirst(Comparator.naturalOrder()));
    }
  }

  @Test
  void anOrderBySurvivesCoalesceLimitTailAndOffset() {
    Function<SparkSession, Dataset<Row>> sorted =
        s -> s.sql("SELECT id, sum(v) OVER (ORDER BY id) FROM facts ORDER BY id");
    Comparison.of(sorted.andThen(rows -> rows.coalesce(1))).inOrder().compare();
    Comparison.of(sorted.andThen(rows -> rows.limit(150))).inOrder().isRewritten();
    Comparison.of(sorted.andThen(rows -> rows.offset(150))).inOrder().isRewritten();
    Object last = rewriting(s -> sorted.apply(s).tail(100));
    assertThat((Object[]) last)
        .containsExactly((Object[]) sorted.apply(Sessions.plain()).tail(100));
  }

  @ParameterizedTest
  @ValueSource(strings = {JOIN, WINDOW})
  void observeCountsEachRowOnce(String sql) throws InterruptedException {
    Observation below = new Observation();
    Observation above = new Observation();
    List<Row> rows =
        rewriting(s -> {
          s.table("facts")
              .observe(below, count(lit(1)).as("n"))
              .createOrReplaceTempView("observed");
          return s.sql(sql.replace("facts", "observed"))
              .observe(above, count(lit(1)).as("n"))
              .collectAsList();
        });
    assertThat(below.getAsJava()).containsEntry("n", 240L);
    assertThat(above.getAsJava()).containsEntry("n", (long) plainRows(sql).size());
    assertThat(rows).containsExactlyInAnyOrderElementsOf(plainRows(sql));
  }

  @Test
  void observeOnASideThatWouldBeReplicatedCountsEachRowOnce() throws InterruptedException {
    Observation keys = new Observation();
    Dataset<Row> side = Sessions.unskew().sql("SELECT k, max(w) FROM dims GROUP BY k");
    Sessions.unskew().table("facts").join(side.observe(keys, count(lit(1)).as("n")), "k").collect();
    assertThat(keys.getAsJava())
        .containsEntry("n", (long) plainRows("SELECT DISTINCT k FROM dims").size());
  }

  @ParameterizedTest
  @ValueSource(strings = {JOIN, WINDOW})
  void generatedIdsAreUniqueAndIncrease(String sql) {
    List<Long> ids =
        rewriting(s -> s.sql(sql).withColumn("n", monotonically_increasing_id()).collectAsList())
            .stream()
            .map(row -> row.<Long>getAs("n"))
            .toList();
    assertThat(ids).hasSameSizeAs(plainRows(sql)).doesNotHaveDuplicates().isSorted();
  }

  @Test
  void twinExchangesAndSubqueriesAreStillReused() {
    String twins =
        "WITH j AS (%s) SELECT a.w, b.t FROM j a JOIN j b ON a.id = b.id AND a.t + a.w <= b.t + b.w";
    assertThat(Comparison.of(twins.formatted(WINDOW)).isRewritten().plan())
        .contains("ReusedExchange");
    String total = "(SELECT max(w) FROM (" + WINDOW + "))";
    String subqueries =
        "SELECT id + %s, w - %s FROM facts JOIN dims USING (k)".formatted(total, total);
    assertThat(Comparison.of(subqueries).isRewritten().plan()).contains("ReusedSubquery");
  }

  @ParameterizedTest
  @ValueSource(strings = {JOIN, WINDOW, PERCENTILE})
  void oneDataFrameRunsTwiceEvenIfItsShufflesWereRemoved(String sql) {
    List<Row> expected = plainRows(sql);
    for (String removes : List.of("false", "true")) {
      Map<String, String> cleanup =
          Map.of("spark.sql.classic.shuffleDependency.fileCleanup.enabled", removes);
      rewriting(s ->
          Sessions.with(
              s,
              cleanup,
              () -> {
                Dataset<Row> rows = s.sql(sql);
                assertThat(rows.collectAsList()).containsExactlyInAnyOrderElementsOf(expected);
                assertThat(rows.queryExecution().explainString(ExplainMode.fromString("formatted")))
                    .contains("Unskew");
                return assertThat(rows.collectAsList())
                    .containsExactlyInAnyOrderElementsOf(expected);
              }));
    }
  }

  @Test
  void concurrentQueriesAndClonedSessionsKeepTheirOwnSettings()
      throws ReflectiveOperationException {
    // The class that has this method moved in Spark 4.0.

    SparkSession off = (SparkSession) invokeMethod(Sessions.unskew(), "cloneSession");
    SparkSession on = (SparkSession) invokeMethod(off, "cloneSession");
    off.conf().set("spark.unskew.enabled", false);
    List<CompletableFuture<Void>> runs = new ArrayList<>();
    for (String sql : List.of(JOIN, WINDOW, PERCENTILE)) {
      List<Row> expected = plainRows(sql);
      for (SparkSession session : List.of(on, off, on)) {
        Runnable run =
            () -> {
              Dataset<Row> rows = session.sql(sql);
              assertThat(rows.collectAsList()).containsExactlyInAnyOrderElementsOf(expected);
              assertThat(rows.queryExecution().executedPlan().toString().contains("Unskew"))
                  .isEqualTo(session == on);
            };
        runs.add(CompletableFuture.runAsync(run, task -> new Thread(task).start()));
      }
    }
    runs.forEach(CompletableFuture::join);
  }

  @Test
  void aPlanThatIsNotAdaptiveIsUntouched() {
    Comparison comparison =
        Comparison.of(WINDOW).with("spark.sql.adaptive.enabled", false).compare();
    assertThat(comparison.decisions()).isEmpty();
    assertThat(comparison.plan()).doesNotContain("Unskew", "KeySample");
  }

  @Test
  void aStreamingQueryIsUntouched(@TempDir Path folder) throws Exception {
    SparkSession session = Sessions.unskew();
    String input = folder.resolve("input").toString();
    Dataset<Row> facts = session.sql("SELECT k, id, t FROM facts");
    facts.write().json(input);
    StreamingQuery query =
        session
            .readStream()
            .schema(facts.schema())
            .json(input)
            .join(session.table("dims"), "k")
            .select("id", "w")
            .writeStream()
            .format("memory")
            .queryName("streamed")
            .option("checkpointLocation", folder.resolve("checkpoint").toString())
            .trigger(Trigger.AvailableNow())
            .start();
    query.awaitTermination();
    QueryExecution execution =
        (QueryExecution) invokeMethod(invokeMethod(query, "streamingQuery"), "lastExecution");
    assertThat(execution.executedPlan().toString())
        .contains("SortMergeJoin")
        .doesNotContain("Unskew", "KeySample");
    assertThat(session.table("streamed").collectAsList())
        .containsExactlyInAnyOrderElementsOf(
            plainRows("SELECT id, w FROM facts JOIN dims USING (k)"));
  }

  @Test
  void theBodyOfAForeachBatchIsRewritten(@TempDir Path folder) throws Exception {
    Dataset<Row> facts = Sessions.unskew().sql("SELECT k, id, v FROM facts");
    facts.write().json(folder.resolve("input").toString());
    // Before 4.1, Spark turns adaptive execution off in a stream's session.
    Map<String, String> settings =
        Sessions.plain().version().compareTo("4.1") < 0
            ? Map.of("spark.sql.adaptive.enabled", "true")
            : Map.of();
    List<Trial> trials = new ArrayList<>();
    VoidFunction2<Dataset<Row>, Long> body =
        (batch, id) ->
            trials.add(
                Trial.run(
                    batch.sparkSession(),
                    settings,
                    s -> batch.selectExpr("id", "sum(v) OVER (PARTITION BY k ORDER BY id)")));
    Sessions.unskew()
        .readStream()
        .schema(facts.schema())
        .json(folder.resolve("input").toString())
        .writeStream()
        .foreachBatch(body)
        .option("checkpointLocation", folder.resolve("checkpoint").toString())
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();
    Trial plain = Trial.run(Sessions.plain(), Map.of(), "SELECT id, w FROM (" + WINDOW + ")");
    assertThat(trials.get(0).differenceFrom(plain)).isEmpty();
    assertThat(trials.get(0).plan()).contains("UnskewWindow");
  }
}
