package io.unskew.cost;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Plans;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.PythonFuncExpression;
import org.apache.spark.sql.catalyst.expressions.ScalaUDF;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.CoGroupExec;
import org.apache.spark.sql.execution.MapElementsExec;
import org.apache.spark.sql.execution.MapGroupsExec;
import org.apache.spark.sql.execution.SparkPlan;

/** The functions of a user's that an operator calls, without those whose code is trivial. */
public final class UserCode {
  private static final TreeNodeTag<List<Call>> CACHED = new TreeNodeTag<>("unskew.userCode");
  private static final Pattern GROUP_OPERATOR =
      Pattern.compile(
          "MapGroups|CoGroup|FlatMap(Co)?GroupsIn(Pandas|Arrow)|(Aggregate|Window)InPandas|Arrow(Aggregate|Window)Python");

  /** A function, and a guess at what it takes for a row. */
  record Call(String name, boolean isPython) implements Serializable {
    double nanos() {
      return isPython ? OperatorCosts.PYTHON_FUNCTION : OperatorCosts.JVM_FUNCTION;
    }
  }

  private UserCode() {}

  /** Whether the operator hands whole groups to a user's function. */
  public static boolean takesGroups(SparkPlan node) {
    return GROUP_OPERATOR.matcher(node.nodeName()).matches();
  }

  /** Such a function may be slow, or call a service. */
  public static boolean isCalledBy(SparkPlan node) {
    return !callsOf(node).isEmpty();
  }

  /** Of single rows: a function of groups may take long however few rows they have. */
  static boolean callsPython(SparkPlan node) {
    return !takesGroups(node)
        && FunctionCosts.of(node, 0).guessed() > 0
        && callsOf(node).stream().anyMatch(Call::isPython);
  }

  static List<Call> callsOf(SparkPlan node) {
    boolean mayCall =
        lambdaOf(node).isPresent()
            || Plans.hasExpression(
                node, part -> part instanceof UserDefinedExpression || filterOf(part).isPresent());
    return mayCall ? Plans.tagged(node, CACHED, () -> find(node)) : List.of();
  }

  private static List<Call> find(SparkPlan node) {
    List<Call> calls = new ArrayList<>();
    lambdaOf(node)
        .filter(lambda -> !JvmCode.isTrivial(lambda))
        .ifPresent(lambda -> calls.add(new Call(node.nodeName(), false)));
    list(node.expressions()).forEach(expression -> find(expression, calls));
    return calls;
  }

  private static void find(Expression expression, List<Call> calls) {
    if (expression instanceof PythonFuncExpression python) {
      if (!PythonCode.isTrivial(python.func())) {
        calls.add(new Call(python.name(), true));
      }
    } else if (expression instanceof UserDefinedExpression function
        && !(expression instanceof AggregateFunction)
        && !(expression instanceof ScalaUDF udf && JvmCode.isTrivial(udf.function()))) {
      calls.add(new Call(function.name(), false));
    }
    filterOf(expression)
        .filter(lambda -> !JvmCode.isTrivial(lambda))
        .ifPresent(lambda -> calls.add(new Call("a typed filter", false)));
    list(expression.children()).forEach(child -> find(child, calls));
  }

  private static Optional<Object> filterOf(Expression part) {
    return part instanceof Literal held
            && (held.value() instanceof FilterFunction<?>
                || (held.value() instanceof scala.Function1<?, ?>
                    && !(held.value() instanceof scala.collection.Iterable<?>)))
        ? Optional.of(held.value())
        : Optional.empty();
  }

  private static Optional<Object> lambdaOf(SparkPlan node) {
    if (node instanceof MapElementsExec map) {
      return Optional.of(map.func());
    } else if (node instanceof MapGroupsExec groups) {
      return Optional.of(groups.func());
    }
    return node instanceof CoGroupExec groups ? Optional.of(groups.func()) : Optional.empty();
  }
}
