package io.unskew.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Marks a class whose parameterized tests take long. The quick build runs every fifth of their
 * cases, unless the class is asked for by name.
 */
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(ManyCases.EveryFifth.class)
public @interface ManyCases {
  /** JUnit numbers the cases of a test from 1. */
  final class EveryFifth implements ExecutionCondition {
    private static final Pattern CASE = Pattern.compile("invocation:#(\\d+)");

    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
      Matcher number = CASE.matcher(context.getUniqueId());
      boolean isSkipped =
          Effort.chosen() == Effort.QUICK
              && System.getProperty("test") == null
              && number.find()
              && Integer.parseInt(number.group(1)) % 5 != 1;
      return isSkipped
          ? ConditionEvaluationResult.disabled("Runs with -Dunskew.proof=ci")
          : ConditionEvaluationResult.enabled("");
    }
  }
}
