package io.unskew.decision;

/** What became of a decision, in the report's words. */
public enum Action {
  SPLIT("split"),
  WOULD_SPLIT("would split"),
  /** Planned, but not started yet, or dropped by Spark for a twin stage that it reuses. */
  NOT_RUN("not run"),
  DECLINED("declined"),
  NO_SKEW("no skew");

  private final String label;

  Action(String label) {
    this.label = label;
  }

  public String label() {
    return label;
  }
}
