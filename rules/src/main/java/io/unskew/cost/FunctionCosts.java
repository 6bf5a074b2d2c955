package io.unskew.cost;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.optional;

import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Levenshtein;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.StringRepeat;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * What the costly functions of one operator take for each row of its input.
 *
 * @param builtIn nanoseconds in Spark's hashes, regular expressions, parsers and nested loops
 * @param guessed nanoseconds in users' functions
 */
public record FunctionCosts(double builtIn, double guessed, Set<String> names) {
  private static final FunctionCosts NONE = new FunctionCosts(0, 0, Set.of());
  private static final double USUAL_TEXT_BYTES = 100;
  private static final double HASH_TEXT_BYTES = 64;
  private static final double USUAL_REPEATS = 10;

  /** A guess is cut down to this for each slot, so that it cannot ask for many tasks. */
  private static final double MOST_GUESSED_NANOS = 500e6;

  private record Rate(double call, double perByte) {}

  /** {@code rowBytes} bounds the length of a text. */
  public static FunctionCosts of(SparkPlan node, double rowBytes) {
    if (!Settings.of(node.conf()).isOn(Settings.COMPUTE)) {
      return NONE;
    }
    Sum sum = new Sum(rowBytes);
    list(node.expressions()).forEach(sum::add);
    double guessed = 0;
    for (UserCode.Call call : UserCode.callsOf(node)) {
      guessed += call.nanos();
      sum.names.add(call.name());
    }
    if (node instanceof BroadcastNestedLoopJoinExec join && join.condition().isDefined()) {
      sum.names.add("a nested-loop join");
      return new FunctionCosts(
          pairsOf(node) * (OperatorCosts.NESTED_LOOP_PAIR + sum.nanos),
          pairsOf(node) * guessed,
          sum.names);
    }
    return new FunctionCosts(sum.nanos, guessed, sum.names);
  }

  public static boolean isCostly(SparkPlan node) {
    return of(node, USUAL_TEXT_BYTES).nanos() >= OperatorCosts.COSTLY;
  }

  /** The costly functions of these operators. */
  public static List<String> namesIn(List<SparkPlan> nodes) {
    return nodes.stream()
        .filter(FunctionCosts::isCostly)
        .flatMap(node -> of(node, USUAL_TEXT_BYTES).names().stream())
        .distinct()
        .toList();
  }

  /** The rows that a nested-loop join pairs each streamed row with. */
  public static double pairsOf(SparkPlan join) {
    return Plans.children(join).stream()
        .filter(BroadcastQueryStageExec.class::isInstance)
        .flatMap(stage ->
            optional(((BroadcastQueryStageExec) stage).computeStats())
                .flatMap(totals -> optional(totals.rowCount()))
                .stream())
        .mapToDouble(Number::doubleValue)
        .findFirst()
        .orElse(1);
  }

  /** The estimate of an operator's input, with the operator's costly functions added. */
  public static Estimate after(SparkPlan node, Estimate input) {
    if (!isCostly(node)) {
      return input;
    }
    double rows = Math.max(1, Arrays.stream(input.rows()).sum());
    FunctionCosts costs = of(node, Arrays.stream(input.bytes()).sum() / rows);
    double mostGuessed = MOST_GUESSED_NANOS * Slots.of(node, input.partitions(), rows) / rows;
    double nanos =
        costs.builtIn() + Math.min(costs.guessed(), Math.max(OperatorCosts.COSTLY, mostGuessed));
    return input.plusPerRow(nanos, nanos);
  }

  public double nanos() {
    return builtIn + guessed;
  }

  private static Optional<Rate> rateOf(String kind) {
    return Optional.ofNullable(
        switch (kind) {
          case "Md5", "Sha1", "Sha2" -> new Rate(200, 2);
          case "RLike", "RegExpExtract", "RegExpExtractAll", "RegExpInStr", "RegExpReplace" ->
              new Rate(200, 10);
          case "JsonToStructs",
              "StructsToJson",
              "GetJsonObject",
              "JsonTuple",
              "CsvToStructs",
              "parseJson",
              "ParseUrl",
              "aesEncrypt",
              "aesDecrypt" ->
              new Rate(700, 8);
          case "XmlToStructs" -> new Rate(5000, 30);
          default -> kind.startsWith("XPath") ? new Rate(20_000, 30) : null;
        });
  }

  /** Later Spark lines turn some functions into calls of a helper that is named for them. */
  private static String kindOf(Expression expression) {
    if (expression instanceof StaticInvoke call) {
      return call.functionName();
    }
    return expression instanceof Invoke call
            && call.targetObject() instanceof Literal helper
            && helper.value() != null
        ? helper.value().getClass().getSimpleName().replace("Evaluator", "")
        : expression.getClass().getSimpleName();
  }

  private static final class Sum {
    private final double textBytes;
    private final Set<String> names = new LinkedHashSet<>();
    private double nanos;

    Sum(double textBytes) {
      this.textBytes = textBytes;
    }

    /** Returns the likely size of the expression's value, on which the cost of the next depends. */
    double add(Expression expression) {
      double[] arguments = list(expression.children()).stream().mapToDouble(this::add).toArray();
      double bytes = Arrays.stream(arguments).sum();
      String kind = kindOf(expression);
      Optional<Rate> rate = rateOf(kind);
      if (rate.isPresent()) {
        nanos += rate.get().call() + rate.get().perByte() * bytes;
        names.add(
            kind.equals(expression.getClass().getSimpleName()) ? expression.prettyName() : kind);
        return Math.min(bytes, HASH_TEXT_BYTES);
      } else if (expression instanceof Levenshtein) {
        nanos += OperatorCosts.EXPRESSION * arguments[0] * arguments[1];
        names.add(expression.prettyName());
      } else if (expression instanceof StringRepeat repeat) {
        return arguments[0]
            * (repeat.times() instanceof Literal times && times.value() instanceof Integer count
                ? Math.max(0, count)
                : USUAL_REPEATS);
      } else if (expression instanceof Literal literal) {
        return literal.value() instanceof UTF8String text ? text.numBytes() : 0;
      } else if (expression instanceof Attribute column) {
        return !UnsafeRow.isMutable(column.dataType()) ? textBytes : Long.BYTES;
      }
      return bytes;
    }
  }
}
