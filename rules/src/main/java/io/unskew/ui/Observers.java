package io.unskew.ui;

import static io.unskew.compat.Scala.optional;

import io.unskew.report.QueryListener;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.spark.SparkContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Attaches the listener and the UI tab, once for each Spark context. */
public final class Observers {
  private static final Logger LOG = LoggerFactory.getLogger(Observers.class);
  private static final Set<SparkContext> OBSERVED = Collections.newSetFromMap(new WeakHashMap<>());

  private Observers() {}

  /** Queries need neither, so a Spark that refuses them gets a warning and no more. */
  public static synchronized void attach(SparkContext context) {
    if (!OBSERVED.add(context)) {
      return;
    }
    try {
      // In this queue, the status store has a query's tasks by the time its end is heard.
      context.listenerBus().addToStatusQueue(new QueryListener());
      optional(context.ui()).ifPresent(ui -> UnskewTab.attach(ui, context));
    } catch (RuntimeException | LinkageError e) {
      LOG.warn("Unskew could not attach to the Spark UI; queries are not affected", e);
    }
  }
}
