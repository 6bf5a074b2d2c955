package io.unskew.testing;

import io.unskew.rule.TakeShortcuts;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * A session that takes shortcuts but splits nothing, so every row must stand where Spark has it.
 */
public final class Unsplit {
  public static final SparkSession SESSION =
      Sessions.withExtensions(hooks ->
          hooks.injectColumnar(session ->
              new ColumnarRule() {
                @Override
                public Rule<SparkPlan> postColumnarTransitions() {
                  return new TakeShortcuts(session);
                }
              }));

  static {
    TestTables.create(SESSION);
  }

  private Unsplit() {}
}
