package io.unskew.bench.measure;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What every arm did on one case.
 *
 * @param failures the error of each arm that did not finish
 */
public record CaseResult(String name, String sql, List<ArmResult> arms, Map<Arm, String> failures) {

  /** The arm's figures, if it ran to the end. */
  public Optional<ArmResult> of(Arm arm) {
    return arms.stream().filter(result -> result.arm() == arm).findFirst();
  }

  /** Whether every arm finished and no answer was different. */
  public boolean passed() {
    return failures.isEmpty()
        && arms.stream().noneMatch(arm -> arm.answer() == Agreement.DIFFERENT);
  }
}
