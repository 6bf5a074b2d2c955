package io.unskew.report.ui;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.report.DecisionLog;
import io.unskew.report.HotQuery;
import io.unskew.report.QueryListener;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.ui.SparkUI;
import org.junit.jupiter.api.Test;
import scala.Option;

class UnskewTabTest {
  private static String get(SparkUI ui, String path) throws IOException {
    try (InputStream page =
        URI.create("http://127.0.0.1:" + ui.boundPort() + path).toURL().openStream()) {
      return new String(page.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  @Test
  void servesTheDecisionsEscapedAndKeysOnlyOnRequest() throws IOException {
    SparkSession session = HotQuery.newSession();
    SparkContext context = session.sparkContext();
    QueryListener.of(context).logs().forEach(DecisionLog::clear);
    // The shared test context has no UI, so this one is started on its store.
    SparkUI ui =
        SparkUI.create(
            Option.apply(context),
            context.statusStore(),
            context.getConf().set("spark.ui.port", "0"),
            context.env().securityManager(),
            "test",
            "",
            context.startTime(),
            context.version());
    ui.bind();
    try {
      ui.attachAllHandlers();
      UnskewTab.attach(ui, context);
      context.setJobDescription("<u>ranks");
      HotQuery.run(session);
      long query = HotQuery.report(session).get(0).<Long>getAs("query_id");
      assertThat(get(ui, "/unskew/"))
          .startsWith("<!DOCTYPE html><html")
          .contains(
              "Window [&lt;b&gt;k]",
              "&lt;u&gt;ranks",
              "SQL/execution/?id=" + query,
              "after, as planned",
              "/jobs/")
          .doesNotContain("<b>k", "<u>", "987654");

      session.conf().set("spark.unskew.showKeys", "true");
      HotQuery.run(session);
      assertThat(get(ui, "/unskew/")).contains("&lt;i&gt;987654").doesNotContain(HotQuery.HOT_KEY);
    } finally {
      context.setJobDescription(null);
      ui.stop();
    }
  }
}
