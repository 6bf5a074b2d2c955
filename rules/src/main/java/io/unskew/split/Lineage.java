package io.unskew.split;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.joins.BaseJoinExec;

/**
 * Rewrites expressions in terms of the shuffles that their columns come from, so that they can be
 * sampled there. Samples only choose plans, so the rewriting may be approximate, as it is across an
 * outer join.
 */
public final class Lineage {
  private Lineage() {}

  /** A shuffle, before or after it has run, and the leading expressions that it can supply. */
  public record Source(SparkPlan shuffle, List<Expression> expressions) {}

  /** Traces expressions over the output of {@code plan}. */
  public static List<Source> trace(SparkPlan plan, List<Expression> expressions) {
    if (plan instanceof Exchange || plan instanceof QueryStageExec) {
      return List.of(new Source(plan, expressions));
    }
    List<Source> sources = new ArrayList<>();
    for (SparkPlan child : Plans.children(plan)) {
      List<Expression> traced =
          expressions.stream()
              .map(expression -> Exprs.replace(expression, part -> inTermsOf(child, plan, part)))
              .takeWhile(e -> e.references().subsetOf(child.outputSet()) && isSafeToSample(e))
              .toList();
      sources.addAll(trace(child, traced));
    }
    return sources;
  }

  private static Expression inTermsOf(SparkPlan child, SparkPlan parent, Expression part) {
    if (part.references().subsetOf(child.outputSet())) {
      return part;
    }
    if (parent instanceof BaseJoinExec join) {
      boolean isLeft = child == parent.children().head();
      int key = Exprs.indexOf(list(isLeft ? join.rightKeys() : join.leftKeys()), part);
      return key < 0 ? part : (isLeft ? join.leftKeys() : join.rightKeys()).apply(key);
    }
    for (Expression defined : list(parent.expressions())) {
      if (defined instanceof Alias alias && alias.toAttribute().semanticEquals(part)) {
        return alias.child();
      }
    }
    return part;
  }

  /** Evaluating the expression once more, for a sample, must go unnoticed. */
  public static boolean isSafeToSample(Expression expression) {
    return expression.deterministic()
        && !Exprs.exists(
            expression,
            e ->
                e instanceof UserDefinedExpression
                    || e instanceof PlanExpression
                    || e instanceof WindowExpression);
  }
}
