package io.unskew.bench.measure;

import java.util.regex.Pattern;
import org.apache.spark.sql.execution.QueryExecution;

/** The plan of a query that has run, as {@code explain()} prints it. */
final class PlanText {
  /** At the start of a node, since a path or a column may hold the word too. */
  private static final Pattern REWRITTEN_NODE = Pattern.compile("(?m)^[ :+*()\\d-]*Unskew");

  /** Subqueries have initial plans of their own; the query's is indented like its final plan. */
  private static final Pattern INITIAL_PLAN =
      Pattern.compile("(?sm)(^([ :+-]*)== Final Plan ==.*?)^\\2== Initial Plan ==.*");

  private PlanText() {}

  static String finalPlan(QueryExecution execution) {
    return INITIAL_PLAN.matcher(execution.executedPlan().toString()).replaceFirst("$1");
  }

  static boolean isRewritten(String plan) {
    return REWRITTEN_NODE.matcher(plan).find();
  }
}
