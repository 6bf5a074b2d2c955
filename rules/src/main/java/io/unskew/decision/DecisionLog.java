package io.unskew.decision;

import io.unskew.straggler.RecentQuery;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/** The recent decisions and queries of one session. */
public final class DecisionLog {
  private static final int CAPACITY = 1000;
  private static final int QUERY_CAPACITY = 200;
  private static final Map<SparkSession, DecisionLog> BY_SESSION = new WeakHashMap<>();

  private final Deque<Decision> recent = new ArrayDeque<>();
  private final Deque<RecentQuery> queries = new ArrayDeque<>();

  private final Set<String> warnings = new HashSet<>();

  private DecisionLog() {}

  public static synchronized DecisionLog of(SparkSession session) {
    return BY_SESSION.computeIfAbsent(session, unused -> new DecisionLog());
  }

  /** The logs of all sessions that have not been garbage-collected. */
  public static synchronized List<DecisionLog> all(SparkContext context) {
    return BY_SESSION.entrySet().stream()
        .filter(entry -> entry.getKey().sparkContext() == context)
        .map(Map.Entry::getValue)
        .toList();
  }

  public synchronized void add(Decision decision) {
    append(recent, decision, CAPACITY);
  }

  public synchronized void add(RecentQuery query) {
    queries.remove(query);
    append(queries, query, QUERY_CAPACITY);
  }

  private static <T> void append(Deque<T> history, T newest, int capacity) {
    if (history.size() == capacity) {
      history.removeFirst();
    }
    history.addLast(newest);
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
