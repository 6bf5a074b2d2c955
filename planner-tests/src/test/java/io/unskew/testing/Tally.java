package io.unskew.testing;

import io.unskew.decision.Decision;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Counts what a suite really did, and prints it as one line. */
public final class Tally {
  private final String suite;
  private final Map<String, Integer> counts = new TreeMap<>();

  public Tally(String suite) {
    this.suite = suite;
  }

  public void add(String what) {
    counts.merge(what, 1, Integer::sum);
  }

  /** Counts one query, and the techniques of its rewrites. Returns whether any ran. */
  public boolean addQuery(List<Decision> decisions) {
    List<Decision> applied = decisions.stream().filter(Decision::isApplied).toList();
    add("queries");
    applied.stream()
        .flatMap(made -> made.remedy().techniques().stream())
        .distinct()
        .forEach(technique -> add("by " + technique.label()));
    if (!applied.isEmpty()) {
      add("rewritten");
    }
    return !applied.isEmpty();
  }

  public int of(String what) {
    return counts.getOrDefault(what, 0);
  }

  public void print() {
    System.out.println(suite + ": " + counts);
  }
}
