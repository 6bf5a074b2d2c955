package io.unskew.report;

import static io.unskew.compat.Scala.list;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.unskew.compat.Scala;
import io.unskew.decision.Decision;
import io.unskew.report.straggler.RecentQuery;
import io.unskew.testing.TestTables;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkFirehoseListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.ExplainMode;
import org.apache.spark.sql.execution.ui.SQLAppStatusStore;
import org.apache.spark.util.JsonProtocol;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReportTest {
  private static final List<String> EXPLAIN_MODES =
      List.of("simple", "extended", "formatted", "cost");

  private final SparkSession session = HotQuery.newSession();

  private Row onlyRow() {
    List<Row> rows =
        HotQuery.report(session).stream()
            .filter(row -> !row.<String>getAs("action").startsWith("straggler"))
            .toList();
    assertThat(rows).hasSize(1);
    return rows.get(0);
  }

  private static String explain(Dataset<Row> query, String mode) {
    return query.queryExecution().explainString(ExplainMode.fromString(mode));
  }

  @Test
  void namesTheHotKeyAndWhatWasDone() {
    session.sparkContext().setJobDescription("nightly ranks");
    HotQuery.run(session);
    session.sparkContext().setJobDescription(null);
    Row row = onlyRow();
    assertThat(row.<String>getAs("query")).isEqualTo("nightly ranks");
    assertThat(row.<String>getAs("operator")).isEqualTo("Window");
    assertThat(row.getList(row.fieldIndex("key_columns"))).containsExactly("<b>k");
    assertThat(row.<String>getAs("action")).isEqualTo("split");
    assertThat(row.<String>getAs("detail")).contains("order ranges");
    assertThat(row.getList(row.fieldIndex("hot_keys")))
        .containsExactly(RowFactory.create(HotQuery.HOT_KEY, 140L));
    assertThat(row.<Long>getAs("largest_bytes")).isGreaterThan(3 * row.<Long>getAs("median_bytes"));
    assertThat(row.<Integer>getAs("splits")).isGreaterThan(row.<Integer>getAs("hot_partitions"));
  }

  @Test
  void aDryRunReportsTheSameAndRewritesNothing() {
    String figures = "SELECT * FROM unskew_report() WHERE operator = 'Window'";
    SparkSession real = HotQuery.newSession();
    HotQuery.run(real);
    session.sql("SET spark.unskew.dryRun=true");
    assertThat(explain(HotQuery.run(session), "simple")).doesNotContain("Unskew");
    assertThat(onlyRow().<String>getAs("action")).isEqualTo("would split");
    assertThat(session.sql(figures).drop("query_id", "query", "action").first())
        .isEqualTo(real.sql(figures).drop("query_id", "query", "action").first());
  }

  @Test
  void givesTheReasonForDeclining() {
    session.sql("SET spark.unskew.window.enabled=false");
    HotQuery.run(session);
    assertThat(onlyRow().<String>getAs("action")).isEqualTo("declined");
    assertThat(onlyRow().<String>getAs("detail")).contains("spark.unskew.window.enabled");
  }

  @Test
  void aSessionSeesOnlyItsOwnQueries() {
    HotQuery.run(HotQuery.newSession());
    assertThat(HotQuery.report(session)).isEmpty();
  }

  @Test
  void historyIsBounded() {
    HotQuery.run(session);
    DecisionLog log = DecisionLog.of(session);
    Decision decision = log.recent().get(0);
    for (int i = 0; i < 3000; i++) {
      log.add(decision);
      log.add(new RecentQuery(i, ""));
    }
    assertThat(log.recent()).hasSize(1000);
    assertThat(log.queries()).hasSize(200);
  }

  @Test
  void refusesArguments() {
    assertThatThrownBy(() -> session.sql("SELECT * FROM unskew_report(1)"))
        .hasStackTraceContaining("takes no arguments");
  }

  @Test
  void everyExplainModeShowsTheRewrite() {
    Dataset<Row> query = HotQuery.run(session);
    assertThat(EXPLAIN_MODES)
        .allSatisfy(mode ->
            assertThat(explain(query, mode))
                .contains("UnskewWindow", "order ranges", "splits=", "hotKeys=1", "hotShare="));
    assertThat(explain(query, "codegen")).contains("Generated code");
  }

  @Test
  void logsOneLineForARewriteAndNoneWithoutSkew() {
    assertThat(
            CapturedLog.during(() -> HotQuery.run(session))
                .lines()
                .filter(line -> line.contains(" io.unskew")))
        .singleElement()
        .asString()
        .startsWith("INFO")
        .contains("split a skewed window");
    SparkSession unforced = HotQuery.newSession();
    unforced.conf().set("spark.unskew.force", "false");
    assertThat(CapturedLog.during(() -> HotQuery.run(unforced)))
        .contains("DAGScheduler")
        .doesNotContainIgnoringCase("unskew.decision")
        .doesNotContain("Unskew");
    assertThat(HotQuery.report(unforced))
        .extracting(row -> row.<String>getAs("action"))
        .contains("no skew");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void keyValuesReachPlansLogsAndEventsOnlyOnRequest(boolean showKeys) throws TimeoutException {
    session.conf().set("spark.unskew.showKeys", showKeys);
    StringBuffer events = new StringBuffer();
    SparkFirehoseListener eventLog =
        new SparkFirehoseListener() {
          @Override
          public void onEvent(SparkListenerEvent event) {
            if (event.logEvent()) {
              events.append(JsonProtocol.sparkEventToJsonString(event));
            }
          }
        };
    StringBuilder plans = new StringBuilder();
    session.sparkContext().addSparkListener(eventLog);
    String log =
        CapturedLog.during(() -> {
          Dataset<Row> query = HotQuery.run(session);
          Dataset<Row> report = session.sql("SELECT * FROM unskew_report()");
          assertThat(report.collectAsList().toString()).contains(HotQuery.HOT_KEY);
          EXPLAIN_MODES.forEach(
              mode -> plans.append(explain(query, mode)).append(explain(report, mode)));
        });
    session.sparkContext().listenerBus().waitUntilEmpty();
    session.sparkContext().removeSparkListener(eventLog);
    assertThat(List.of(plans.toString(), log, events.toString()))
        .allSatisfy(text -> assertThat(text).contains("hotKeys=1"))
        .allSatisfy(text -> assertThat(text.contains(HotQuery.HOT_KEY)).isEqualTo(showKeys));
  }

  @Test
  void theRewriteHasSqlMetrics() {
    HotQuery.run(session);
    Row row = onlyRow();
    long query = row.<Long>getAs("query_id");
    SQLAppStatusStore store = session.sharedState().statusStore();
    Map<Object, String> values = Scala.map(store.executionMetrics(query));
    Map<String, String> shown = new HashMap<>();
    list(store.execution(query).get().metrics())
        .forEach(metric -> shown.put(metric.name(), values.get(metric.accumulatorId())));
    assertThat(shown)
        .containsEntry("hot keys", "1")
        .containsEntry("splits of hot partitions", row.getAs("splits").toString());
  }

  @ParameterizedTest
  @ValueSource(strings = {"spark.unskew.dryrun=true", "Spark.Unskew.DryRun = TRUE "})
  void takesSettingsInAnyLetterCase(String assignment) {
    session.sql("SET " + assignment);
    HotQuery.run(session);
    assertThat(onlyRow().<String>getAs("action")).isEqualTo("would split");
  }

  @ParameterizedTest
  @CsvSource({
    "spark.unskew.enabled, false, spark.unskew.enabled is false",
    "spark.sql.adaptive.enabled, false, spark.sql.adaptive.enabled is false",
    "spark.unskew.showkeys, yes, 'spark.unskew.showKeys'",
    "spark.unskew.FORCE, false, spark.unskew.force has different values"
  })
  void saysWhyItIsOff(String name, String value, String why) {
    session.conf().set(name, value);
    assertThat(explain(HotQuery.run(session), "simple")).doesNotContain("Unskew");
    assertThat(onlyRow().<String>getAs("action")).isEqualTo("off");
    assertThat(onlyRow().<String>getAs("detail")).contains(why);
  }

  @Test
  void saysWhyACachedResultWasLeftAlone() {
    assumeFalse(session.version().equals("3.5.0"), "It does not keep the layout");
    // Without this, Spark 3.5 plans the cache with adaptive execution off.
    String mayChange = "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning";
    boolean isSpark3 = session.version().startsWith("3.");
    session.conf().set(mayChange, isSpark3);
    Dataset<Row> cached = session.sql(HotQuery.SQL).cache();
    cached.collectAsList();
    cached.unpersist(true);
    assertThat(onlyRow().<String>getAs("detail")).contains("restored layout");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SELECT rank() OVER (PARTITION BY lower(s) ORDER BY id) FROM facts | lower(s)
          SELECT median(v) FROM facts GROUP BY lower(s)                     | lower(s)
          SELECT a.id, b.id FROM facts a JOIN facts b USING (d)             | d
          """)
  void namesKeysAsTheQueryWroteThem(String sql, String key) {
    TestTables.create(session);
    session.sql("SELECT * FROM facts").localCheckpoint().createOrReplaceTempView("facts");
    session.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
    session.sql(sql).collectAsList();
    assertThat(
            session
                .sql("SELECT DISTINCT explode(key_columns) FROM unskew_report()")
                .as(Encoders.STRING())
                .collectAsList())
        .containsExactly(key);
  }
}
