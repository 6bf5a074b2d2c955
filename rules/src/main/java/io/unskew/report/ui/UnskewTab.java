package io.unskew.report.ui;

import static io.unskew.compat.Scala.optional;

import io.unskew.compat.HtmlPage;
import io.unskew.report.QueryListener;
import io.unskew.report.QueryReport;
import org.apache.spark.SparkContext;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.ui.SparkUITab;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The "Unskew" tab of the Spark UI. Like the SQL tab, it shows the queries of every session. */
public final class UnskewTab extends SparkUITab {
  private static final Logger LOG = LoggerFactory.getLogger(UnskewTab.class);

  private UnskewTab(SparkUI ui) {
    super(ui, "unskew");
  }

  /**
   * Adds the tab, once for each context. Queries do not need it, so a failure is only a warning.
   */
  public static synchronized void attach(SparkContext context) {
    try {
      QueryListener.of(context);
      optional(context.ui())
          .filter(ui -> !ui.getTabs().exists(UnskewTab.class::isInstance))
          .ifPresent(ui -> attach(ui, context));
    } catch (RuntimeException | LinkageError e) {
      LOG.warn("Unskew could not attach to the Spark UI; queries are not affected", e);
    }
  }

  public static void attach(SparkUI ui, SparkContext context) {
    UnskewTab tab = new UnskewTab(ui);
    tab.attachPage(
        new HtmlPage(
            tab, () -> QueriesHtml.of(QueryReport.of(QueryListener.of(context).logs(), context))));
    ui.attachTab(tab);
  }

  /** After the SQL tab. Spark 3.5.0 has no such method, and shows tabs in the order attached. */
  @SuppressWarnings("MissingOverride")
  public int displayOrder() {
    return 1;
  }
}
