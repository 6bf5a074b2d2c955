package io.unskew.analysis;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.compat.SparkVersions;
import io.unskew.compat.TableFormats;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.ArrayTransform;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Concat;
import org.apache.spark.sql.catalyst.expressions.ConcatWs;
import org.apache.spark.sql.catalyst.expressions.CreateArray;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.Empty2Null;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.HashExpression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.KnownFloatingPointNormalized;
import org.apache.spark.sql.catalyst.expressions.LeafExpression;
import org.apache.spark.sql.catalyst.expressions.Length;
import org.apache.spark.sql.catalyst.expressions.Lower;
import org.apache.spark.sql.catalyst.expressions.NonSQLExpression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.String2TrimExpression;
import org.apache.spark.sql.catalyst.expressions.Substring;
import org.apache.spark.sql.catalyst.expressions.TruncInstant;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.Upper;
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
  /** Each alias that names a column twice doubles an expression, so it is given up at this size. */
  private static final int MAX_NODES = 64;

  /** Besides anything over values of fixed size, these take no longer than copying their input. */
  private static final List<Class<?>> CHEAP =
      List.of(
          LeafExpression.class,
          Cast.class,
          GetStructField.class,
          CreateNamedStruct.class,
          CreateArray.class,
          Coalesce.class,
          If.class,
          CaseWhen.class,
          BinaryComparison.class,
          IsNull.class,
          IsNotNull.class,
          In.class,
          InSet.class,
          Empty2Null.class,
          Lower.class,
          Upper.class,
          Length.class,
          String2TrimExpression.class,
          Substring.class,
          Concat.class,
          ConcatWs.class,
          HashExpression.class,
          TruncInstant.class,
          KnownFloatingPointNormalized.class);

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
              .map(expression -> inTermsOf(child, plan, expression))
              .takeWhile(Optional::isPresent)
              .map(Optional::get)
              .toList();
      sources.addAll(trace(child, traced));
    }
    return List.copyOf(sources);
  }

  /** An expression over the output of {@code parent}, if a child can supply it cheaply. */
  public static Optional<Expression> inTermsOf(
      SparkPlan child, SparkPlan parent, Expression expression) {
    return Optional.of(Exprs.replace(expression, part -> definition(child, parent, part)))
        .filter(traced -> isCheap(traced) && traced.references().subsetOf(child.outputSet()));
  }

  private static Expression definition(SparkPlan child, SparkPlan parent, Expression part) {
    if (part.references().subsetOf(child.outputSet())) {
      return part;
    }
    if (parent instanceof BaseJoinExec join) {
      boolean isLeft = child == parent.children().head();
      int key = Exprs.indexOf(list(isLeft ? join.rightKeys() : join.leftKeys()), part);
      return key < 0 ? part : (isLeft ? join.leftKeys() : join.rightKeys()).apply(key);
    } else if (part instanceof Attribute column) {
      for (Expression defined : list(parent.expressions())) {
        if (defined instanceof Alias alias && alias.exprId().equals(column.exprId())) {
          return alias.child();
        }
      }
    }
    return part;
  }

  /** Whether evaluating the expression once more, for a sample, goes unnoticed. */
  public static boolean isCheap(Expression expression) {
    Deque<Expression> unseen = new ArrayDeque<>(List.of(expression));
    for (int seen = 0; seen < MAX_NODES && !unseen.isEmpty(); seen++) {
      Expression part = unseen.pop();
      // This is how Spark normalizes the floating-point values in an array key.
      if (part instanceof KnownFloatingPointNormalized
          && part.children().head() instanceof ArrayTransform normalize) {
        unseen.push(normalize.argument());
      } else if (isCheapItself(part)) {
        unseen.addAll(list(part.children()));
      } else {
        return false;
      }
    }
    return unseen.isEmpty() && expression.deterministic();
  }

  private static boolean isCheapItself(Expression part) {
    if (TableFormats.isPartitionTransform(part)) {
      return true;
    } else if (part instanceof UserDefinedExpression
        || part instanceof PlanExpression
        || part instanceof WindowExpression
        || part instanceof NonSQLExpression) {
      return false;
    }
    Predicate<Expression> isFixedSize = value -> UnsafeRow.isMutable(value.dataType());
    return CHEAP.stream().anyMatch(type -> type.isInstance(part))
        || SparkVersions.isCollationKey(part)
        || (isFixedSize.test(part) && list(part.children()).stream().allMatch(isFixedSize));
  }
}
