package io.unskew.decision;

import java.util.Optional;

/**
 * Why a part of a plan is left as Spark planned it.
 *
 * @param detail names the operator, function or setting, and never a value from the data
 */
public record Refusal(Reason reason, String detail) {
  public static Optional<Refusal> when(boolean applies, Reason reason, String detail) {
    return applies ? Optional.of(new Refusal(reason, detail)) : Optional.empty();
  }

  @SafeVarargs
  public static Optional<Refusal> first(Optional<Refusal>... checks) {
    for (Optional<Refusal> check : checks) {
      if (check.isPresent()) {
        return check;
      }
    }
    return Optional.empty();
  }

  String explanation() {
    return reason.explanation() + (detail.isEmpty() ? "" : " (" + detail + ")");
  }
}
