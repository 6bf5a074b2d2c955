package io.unskew.split;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.stats.Load;
import java.util.List;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * One operator of a region: a run of operators that share the partitioning of their shuffles. A
 * step knows what it costs, and how to do its work for the hot partitions in parallel.
 */
public abstract class Step {
  private final SparkPlan node;
  private final Load load;

  protected Step(SparkPlan node, Load load) {
    this.node = node;
    this.load = load;
  }

  /** The operator as Spark planned it. */
  public final SparkPlan node() {
    return node;
  }

  public final Load load() {
    return load;
  }

  /**
   * A new plan for exactly the rows that {@link #node} returns in the hot partitions.
   *
   * @param wanted for each hot partition, the pieces that the parent would like; only a wish
   * @throws Declined if there is no such plan
   */
  public abstract Spread split(Split split, int[] wanted);

  /** False if the step returns one piece a partition whatever it is asked for. */
  public boolean canDivide() {
    return true;
  }

  /** The parent's wish, or this step's own if that is greater. */
  protected final int[] atLeastOwnNeed(Split split, int[] wanted) {
    int[] own = split.piecesFor(load);
    return split.each(hot -> Math.max(own[hot], wanted[hot]));
  }

  /** The cold and the hot branch each get a copy of the operator, which must not show. */
  protected final void requireDeterministic() {
    if (!Plans.isDeterministic(node)) {
      throw new Declined(Reason.NON_DETERMINISTIC, node.nodeName());
    }
  }

  /**
   * Declines if evaluating this step's rows and their keys more than once would run a user's code
   * again.
   */
  public final void requireRerunnable(List<Expression> keys) {
    Predicate<Expression> isUserCode =
        e -> e instanceof UserDefinedExpression && !(e instanceof AggregateFunction);
    if (keys.stream().anyMatch(key -> Exprs.exists(key, isUserCode))
        || Plans.exists(node, operator -> Plans.hasExpression(operator, isUserCode))) {
      throw new Declined(Reason.NON_DETERMINISTIC, "a user-defined function would run again");
    }
  }
}
