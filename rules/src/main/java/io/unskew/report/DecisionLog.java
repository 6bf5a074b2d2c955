package io.unskew.report;

import io.unskew.decision.Decision;
import io.unskew.decision.Reason;
import io.unskew.report.straggler.RecentQuery;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The recent decisions and queries of one session. */
public final class DecisionLog {
  private static final Logger LOG = LoggerFactory.getLogger(DecisionLog.class);
  private static final int CAPACITY = 1000;
  private static final int QUERY_CAPACITY = 200;

  private final List<Decision> recent = new ArrayList<>();
  private final List<RecentQuery> queries = new ArrayList<>();

  private final Set<String> warnings = new HashSet<>();

  DecisionLog() {}

  public static DecisionLog of(SparkSession session) {
    return QueryListener.of(session.sparkContext()).logOf(session);
  }

  public synchronized void add(Decision decision) {
    append(recent, decision, CAPACITY);
  }

  /** Adds a decision in place of the one that found nothing left to split in the same operator. */
  public synchronized void addInsteadOfIdle(Decision decision) {
    int last = recent.size() - 1;
    if (last >= 0
        && recent.get(last).subject().equals(decision.subject())
        && recent
            .get(last)
            .reason()
            .filter(why -> why == Reason.NO_SKEW || why == Reason.NOT_WORTHWHILE)
            .isPresent()) {
      recent.remove(last);
    }
    add(decision);
  }

  public synchronized void add(RecentQuery query) {
    queries.remove(query);
    append(queries, query, QUERY_CAPACITY);
  }

  /** Notes that a rewrite has started to run. */
  // Twin stages have equal decisions.
  public synchronized void markApplied(Decision decision) {
    for (int i = 0; i < recent.size(); i++) {
      if (recent.get(i) == decision) {
        recent.set(i, decision.applied());
        LOG.info(
            "Unskew split a skewed {}: {}",
            decision.operator().toLowerCase(Locale.ROOT),
            decision.summary());
      }
    }
  }

  private static <T> void append(List<T> history, T newest, int capacity) {
    if (history.size() == capacity) {
      history.remove(0);
    }
    history.add(newest);
  }

  /** True only the first time that this session has cause for the warning. */
  public synchronized boolean isNewWarning(String warning) {
    return warnings.add(warning);
  }

  public synchronized List<RecentQuery> queries() {
    return List.copyOf(queries);
  }

  /** Oldest first. */
  public synchronized List<Decision> recent() {
    return List.copyOf(recent);
  }

  public synchronized void clear() {
    recent.clear();
    queries.clear();
  }
}
