package io.unskew.testing;

import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** How much evidence to gather, chosen by {@code -Dunskew.proof=quick|ci|full}. */
public enum Effort {
  QUICK,
  CI,
  FULL;

  public static Effort chosen() {
    return valueOf(System.getProperty("unskew.proof", "quick").strip().toUpperCase(Locale.ROOT));
  }

  public static int pick(int quick, int ci, int full) {
    return new int[] {quick, ci, full}[chosen().ordinal()];
  }

  /** The cases whose name has a match for the pattern {@code -Dunskew.proof.only}, if given. */
  public static List<String> selected(Collection<String> cases) {
    Pattern only = Pattern.compile(System.getProperty("unskew.proof.only", ""));
    return cases.stream().filter(only.asPredicate()).toList();
  }
}
