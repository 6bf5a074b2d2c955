package io.unskew.proof;

import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** How much evidence to gather, chosen by {@code -Dunskew.proof=quick|ci|full}. */
enum Effort {
  QUICK,
  CI,
  FULL;

  static Effort chosen() {
    return valueOf(System.getProperty("unskew.proof", "quick").strip().toUpperCase(Locale.ROOT));
  }

  static int pick(int quick, int ci, int full) {
    return new int[] {quick, ci, full}[chosen().ordinal()];
  }

  /** The cases whose name has a match for the pattern {@code -Dunskew.proof.only}, if given. */
  static List<String> selected(Collection<String> cases) {
    Pattern only = Pattern.compile(System.getProperty("unskew.proof.only", ""));
    return cases.stream().filter(only.asPredicate()).toList();
  }
}
