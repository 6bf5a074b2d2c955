package io.unskew.compute;

import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.CoGroupFunction;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.api.java.function.MapGroupsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.KeyValueGroupedDataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Costly functions of a shuffle's few bytes, with default settings on 64 slots. */
@ManyCases
class AfterShuffleTest {
  private static final String EVENTS =
      "(SELECT id, IF(id % 5 < 3, 42, id % 997) AS k FROM range(0, 60000, 1, 8))";
  private static final Map<Long, Integer> TASK_OF_GROUP = new ConcurrentHashMap<>();

  @BeforeAll
  static void register() {
    Functions.register();
  }

  private static Comparison byDefault(Comparison query) {
    return query.with("spark.unskew.force", false).with("spark.sql.shuffle.partitions", 20);
  }

  private static Comparison byDefault(String sql) {
    return byDefault(Comparison.of(sql.replace("events", EVENTS)));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT sum(costly(id)) FROM (SELECT /*+ REPARTITION(k) */ * FROM events)",
        "SELECT count(DISTINCT left(sha2(repeat(string(id), 700), 512), 2)) FROM (SELECT /*+ REPARTITION(k) */ * FROM events)",
        "SELECT costly(e.id + u.id) FROM events e JOIN range(1000) u ON k = u.id"
      })
  void dividesAHotPartitionWithNoShuffle(String sql) {
    assertThat(byDefault(sql).isRewritten(Technique.MAP_RANGES).plan())
        .contains("cause=[")
        .doesNotContain("Reshuffle", "Spread");
    assertThat(byDefault(sql).with("spark.unskew.compute.enabled", false).compare().plan())
        .doesNotContain("Unskew");
  }

  @Test
  void aTrivialFunctionChangesNothing() {
    assertThat(
            byDefault("SELECT trivial(e.id + u.id) FROM events e JOIN range(1000) u ON k = u.id")
                .compare()
                .plan())
        .doesNotContain("Unskew");
  }

  @Test
  void undoesCoalescingWithNoShuffle() {
    Functions.CALLS.set(0);
    assertThat(
            byDefault(
                    "SELECT costly(n) FROM (SELECT id % 30000, count(*) AS n FROM events GROUP BY 1)")
                .isRewritten(Technique.FINER_TASKS)
                .plan())
        .doesNotContain("Gather", "Spread");
    assertThat(Functions.CALLS).hasValue(60_000);
  }

  @Test
  void randomNumbersAboveStayWhatTheyWere() {
    byDefault(
            Comparison.of(s ->
                s.range(0, 60_000, 1, 1)
                    .repartition(expr("id % 2"))
                    .selectExpr("id", "costly(id) AS c")
                    .selectExpr("c", "c + id", "rand(3)")))
        .inOrder()
        .isRewritten(Technique.SPREAD_ROWS);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT sum(costly(id)) FROM (SELECT /*+ REPARTITION(4, k) */ * FROM events)",
        "SELECT costly(id + rank() OVER (PARTITION BY k ORDER BY id)) FROM (SELECT /*+ REPARTITION(4, k) */ * FROM events)"
      })
  void staysWithinAnExplicitRepartition(String sql) {
    byDefault(sql).isDeclined(Reason.CONFINED);
  }

  private static KeyValueGroupedDataset<Long, Long> groups(SparkSession session, int count) {
    return session
        .range(0, 100_000, 1, 4)
        .groupByKey(
            (MapFunction<Long, Long>) id -> id % 2 == 0 ? 7 : id / 2 % count, Encoders.LONG());
  }

  private static long fit(Long key, Iterator<Long> rows) {
    TASK_OF_GROUP.put(key, TaskContext.getPartitionId());
    long sum = key;
    while (rows.hasNext()) {
      sum += rows.next();
    }
    return sum;
  }

  private static Dataset<Row> fitted(SparkSession session, int groups) {
    return groups(session, groups)
        .mapGroups((MapGroupsFunction<Long, Long, Long>) AfterShuffleTest::fit, Encoders.LONG())
        .toDF();
  }

  @Test
  void givesEachOfFewGroupsATaskAndStartsTheHeaviestFirst() {
    TASK_OF_GROUP.clear();
    byDefault(Comparison.of(s -> fitted(s, 12)))
        .isRewritten(Technique.FINER_TASKS, Technique.GROUPS_APART);
    assertThat(TASK_OF_GROUP).hasSize(12).containsEntry(7L, 0);
    assertThat(TASK_OF_GROUP.values()).doesNotHaveDuplicates();
  }

  @Test
  void keepsManySmallGroupsWhole() {
    byDefault(Comparison.of(s -> fitted(s, 5000))).isRewritten(Technique.FINER_TASKS);
  }

  @Test
  void keepsBothSidesOfACogroupTogether() {
    byDefault(
            Comparison.of(s ->
                groups(s, 12)
                    .cogroup(
                        groups(s, 17),
                        (CoGroupFunction<Long, Long, Long, Long>)
                            (key, left, right) ->
                                List.of(fit(key, left), fit(key, right)).iterator(),
                        Encoders.LONG())
                    .toDF()))
        .isRewritten(Technique.GROUPS_APART);
  }

  @Test
  void writesAsManyFilesAsSpark(@TempDir Path folder) {
    List<Integer> files = new ArrayList<>();
    byDefault(
            Comparison.of(s -> {
              fitted(s, 12).write().mode("overwrite").parquet(folder.toString());
              files.add(s.read().parquet(folder.toString()).inputFiles().length);
              return s.read().parquet(folder.toString());
            }))
        .isRewritten(Technique.FINER_TASKS, Technique.RESTORED_LAYOUT);
    assertThat(files.get(1)).isEqualTo(files.get(0));
  }

  @Test
  void aSampleOfGroupsStaysWhatItWas() {
    assertThat(
            byDefault(Comparison.of(s -> fitted(s, 12).sample(0.5, 42))).inOrder().compare().plan())
        .doesNotContain("Unskew");
  }
}
