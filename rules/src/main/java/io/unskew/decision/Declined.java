package io.unskew.decision;

/** Abandons a rewrite, from however deep in its construction. */
public final class Declined extends RuntimeException {
  private final Reason reason;
  private final String detail;

  /** {@code detail} names the operator, function or setting, and never a value from the data. */
  public Declined(Reason reason, String detail) {
    super(reason + ": " + detail, null, false, false);
    this.reason = reason;
    this.detail = detail;
  }

  public Reason reason() {
    return reason;
  }

  public String detail() {
    return detail;
  }
}
