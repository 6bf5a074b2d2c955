package io.unskew.decision;

import java.util.Locale;

/** What became of a decision, in the report's words. */
public enum Action {
  SPLIT,
  WOULD_SPLIT,
  /** Planned, but not started yet, or dropped by Spark for a twin stage that it reuses. */
  NOT_RUN,
  DECLINED,
  NO_SKEW;

  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
