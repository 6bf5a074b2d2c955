package io.unskew.bench.measure;

import java.util.List;
import java.util.Locale;

/**
 * How each case is measured.
 *
 * @param warmUps untimed rounds on the full tables, after the one on the small copy
 */
public record Method(List<Arm> arms, int repeats, int warmUps, Check check) {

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
