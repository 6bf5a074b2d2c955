package io.unskew.decision;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.spark.sql.SparkSession;

/** The recent decisions of one session. */
public final class DecisionLog {
  private static final int CAPACITY = 1000;
  private static final Map<SparkSession, DecisionLog> BY_SESSION = new WeakHashMap<>();

  private final Deque<Decision> recent = new ArrayDeque<>();

  private DecisionLog() {}

  public static synchronized DecisionLog of(SparkSession session) {
    return BY_SESSION.computeIfAbsent(session, unused -> new DecisionLog());
  }

  public synchronized void add(Decision decision) {
    if (recent.size() == CAPACITY) {
      recent.removeFirst();
    }
    recent.addLast(decision);
  }

  /** Oldest first. */
  public synchronized List<Decision> recent() {
    return List.copyOf(recent);
  }

  public synchronized void clear() {
    recent.clear();
  }
}
