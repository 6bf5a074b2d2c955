package io.unskew.decision;

/** Why a part of a plan was left as Spark planned it. */
public enum Reason {
  NO_SKEW("no partition is expected to hold up the stage"),
  NOT_WORTHWHILE("splitting would save less time than it costs"),
  DRY_RUN("spark.unskew.dryRun is set"),
  DISABLED("the rewrite is switched off"),
  ALREADY_COMBINED("Spark combined each group before the shuffle"),

  LIMITED("a limit may end the query before the hot rows are done"),
  ONE_FILE_A_VALUE("readers may rely on the files that the query asks for"),
  CONFINED("repartition(n) or coalesce(n) limits the tasks that call a user's function"),
  ORDER_RELIED_ON("the query relies on the order of the rows"),
  NON_DETERMINISTIC("an expression must be evaluated exactly once"),

  INDIVISIBLE("the hot rows cannot be divided"),
  RESULT_IS_ONE_ROW("the hot group's result is a single large value"),
  UNSUPPORTED_OPERATOR("an operator cannot be divided"),
  UNSUPPORTED_FUNCTION("a function cannot be divided"),
  UNSUPPORTED_SHUFFLE("this kind of shuffle cannot be divided"),
  TOO_MANY_TASKS("the rewrite would need too many tasks"),
  INVALID_PLAN("the rewritten stage would not meet Spark's requirements"),
  INTERNAL_ERROR("a rule failed");

  private final String explanation;

  Reason(String explanation) {
    this.explanation = explanation;
  }

  public String explanation() {
    return explanation;
  }
}
