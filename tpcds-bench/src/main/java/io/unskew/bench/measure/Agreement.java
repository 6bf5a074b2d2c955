package io.unskew.bench.measure;

/** How an answer compares with the reference, from best to worst. */
public enum Agreement {
  /** The arm that the others are compared with, or one that reads other data. */
  NOT_COMPARED("-"),
  IDENTICAL("same"),
  /** Only floating-point values differ, and by no more than the case allows. */
  CLOSE("close"),
  /** The answers agree, but only the timed runs were rewritten, not the compared ones. */
  REWRITE_UNCHECKED("unchecked"),
  DIFFERENT("DIFFERENT");

  private final String label;

  Agreement(String label) {
    this.label = label;
  }

  Agreement worse(Agreement other) {
    return compareTo(other) >= 0 ? this : other;
  }

  @Override
  public String toString() {
    return label;
  }
}
