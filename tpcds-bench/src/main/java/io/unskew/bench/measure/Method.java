package io.unskew.bench.measure;

import java.util.List;
import java.util.Locale;

/**
 * How each case is measured.
 *
 * @param warmUps untimed rounds on the full tables, after the one on the small copy
 * @param timesFirstRuns whether each run is the first query of a new session, and hashes its rows
 */
public record Method(
    List<Arm> arms, int repeats, int warmUps, Check check, boolean timesFirstRuns) {
  /** One warm run with the extension and one without. */
  public static final Method BEFORE_AND_AFTER =
      new Method(List.of(Arm.STOCK, Arm.UNSKEW), 1, 0, Check.FULL, false);

  /** Which tables the answers are compared on. */
  public enum Check {
    /** As {@link #SMALL}, but only at the first point of a sweep. */
    FIRST,
    /** Only the small copy, where the unskew arm also runs with its rewrites forced. */
    SMALL,
    /** The small copy and the full tables. */
    FULL;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }
}
