package io.unskew.plan;

import static io.unskew.compat.Scala.optional;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.split.Lineage;
import io.unskew.split.Marks;
import io.unskew.window.SplitWindow;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * Sees the whole plan with its exchanges, which the later hooks do not. It notes which stages feed
 * an exchange, and which shuffles are worth sampling, for which columns.
 */
public final class PrepareStages extends GuardedRule {
  /** The columns to sample besides the keys. */
  static final TreeNodeTag<List<Expression>> SAMPLE = new TreeNodeTag<>("unskew.sample");

  public PrepareStages(SparkSession session) {
    super(session);
  }

  @Override
  SparkPlan rewrite(SparkPlan plan) {
    if (!isStreaming(plan)) {
      visit(plan, false, false);
    }
    return plan;
  }

  private static void visit(SparkPlan node, boolean feedsExchange, boolean feedsKeyedWork) {
    Marks.FEEDS_EXCHANGE.set(node, feedsExchange);
    boolean isExchange = node instanceof Exchange;
    if (node instanceof ShuffleExchangeExec exchange && feedsKeyedWork && canBeHot(exchange)) {
      node.setTagValue(SAMPLE, new ArrayList<>());
    }
    for (SparkPlan child : Plans.children(node)) {
      visit(child, isExchange, !isExchange && (feedsKeyedWork || Plans.needsDistribution(node)));
    }
    if (node instanceof WindowExec window) {
      for (Lineage.Source source :
          Lineage.trace(window.child(), SplitWindow.sampledColumns(window))) {
        optional(source.shuffle().getTagValue(SAMPLE))
            .ifPresent(all -> all.addAll(source.expressions()));
      }
    }
  }

  /** Partial aggregates of fixed size are one small row a group from each map task. */
  private static boolean canBeHot(ShuffleExchangeExec exchange) {
    SparkPlan child = exchange.child();
    boolean isCombined =
        Aggregates.isKnown(child)
            && !Plans.needsDistribution(child)
            && Aggregates.functions((BaseAggregateExec) child).stream()
                .allMatch(DeclarativeAggregate.class::isInstance);
    return !isCombined;
  }
}
