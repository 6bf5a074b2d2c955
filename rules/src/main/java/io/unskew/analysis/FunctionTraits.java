package io.unskew.analysis;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.SparkVersions;
import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.exec.window.Carry;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectSet;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Mode;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * What an aggregate or window function can do. The table in {@link #of} is the only place that
 * knows.
 *
 * @param carry how a running window's state gets past a range
 * @param isExact no regrouping of the rows changes the value, or whether it overflows
 */
public record FunctionTraits(Order order, State state, Carry carry, boolean isExact) {
  /** How the order of the input, or for a ranking function that of ties, shows in the result. */
  public enum Order {
    NONE,
    /** Only in the bytes of an equal value: the order of a set, 0.0 or -0.0, a tie for the mode. */
    BYTES,
    /** In the rounding, or in a way that is not known. */
    VALUE,
    /** The function keeps or lists values by their order. */
    PICKS
  }

  /** What the function remembers. The last four grow with the input. */
  public enum State {
    /** A count or one of the values, which can neither fail nor grow. */
    ONE_VALUE,
    NUMBERS,
    /** A sketch, or an object of a user's. */
    OBJECT,
    RANKED_VALUES,
    COUNTED_VALUES,
    SET,
    LIST
  }

  /** Decimal sums get ten more digits than their input, if the type has room for them. */
  private static final int MAX_PRECISION_WITHOUT_OVERFLOW = 28;

  public static FunctionTraits of(Expression function) {
    return switch (function.getClass().getSimpleName()) {
      case "Count" -> exact(Order.NONE, State.ONE_VALUE);
      case "Min", "Max" ->
          exact(hasOneSpelling(function.dataType()) ? Order.NONE : Order.BYTES, State.ONE_VALUE);
      case "BitAndAgg", "BitOrAgg", "BitXorAgg" -> exact(Order.NONE, State.NUMBERS);
      case "HyperLogLogPlusPlus", "BloomFilterAggregate" -> exact(Order.NONE, State.OBJECT);
      case "Percentile", "PercentileDisc" -> exact(Order.NONE, State.RANKED_VALUES);
      case "Mode" ->
          exact(
              SparkVersions.hasTieRule(function) ? Order.NONE : Order.BYTES, State.COUNTED_VALUES);
      case "CollectSet" -> exact(Order.BYTES, State.SET);
      case "Sum", "Average" -> ofSum((AggregateFunction) function);
      case "First", "Last" -> inexact(Order.PICKS, State.ONE_VALUE, Carry.MERGE);
      case "MaxBy", "MinBy" -> inexact(Order.PICKS, State.NUMBERS, Carry.MERGE);
      case "CollectList" -> inexact(Order.PICKS, State.LIST, Carry.MERGE);
      case "ListAgg" -> inexact(Order.PICKS, State.LIST, Carry.REPLAY);
      case "RowNumber" -> inexact(Order.VALUE, State.ONE_VALUE, Carry.COUNT);
      case "NTile" -> inexact(Order.VALUE, State.ONE_VALUE, Carry.NTILE);
      case "CumeDist" -> inexact(Order.NONE, State.ONE_VALUE, Carry.COUNT);
      case "Rank", "PercentRank" -> inexact(Order.NONE, State.ONE_VALUE, Carry.RANK);
      case "DenseRank" -> inexact(Order.NONE, State.ONE_VALUE, Carry.DENSE_RANK);
      default ->
          inexact(
              Order.VALUE,
              function instanceof DeclarativeAggregate ? State.NUMBERS : State.OBJECT,
              Carry.REPLAY);
    };
  }

  private static FunctionTraits exact(Order order, State state) {
    return new FunctionTraits(order, state, Carry.MERGE, true);
  }

  private static FunctionTraits inexact(Order order, State state, Carry carry) {
    return new FunctionTraits(order, state, carry, false);
  }

  private static FunctionTraits ofSum(AggregateFunction function) {
    DataType input = function.children().head().dataType();
    if (isFloatingPoint(input)) {
      return inexact(Order.VALUE, State.NUMBERS, Carry.REPLAY);
    }
    // An average of integers is summed as a double.
    Order order = function.dataType() instanceof DoubleType ? Order.BYTES : Order.NONE;
    if (input instanceof DecimalType decimal
        ? decimal.precision() <= MAX_PRECISION_WITHOUT_OVERFLOW
        : (function instanceof Sum
            && input instanceof IntegralType
            && !(input instanceof LongType))) {
      return exact(order, State.NUMBERS);
    }
    // Such a sum is exact unless it raises an overflow. try_sum, which does not, has a second
    // field.
    boolean raises = function instanceof Sum && function.aggBufferAttributes().size() == 1;
    return inexact(order, State.NUMBERS, raises ? Carry.MERGE : Carry.REPLAY);
  }

  private static boolean isFloatingPoint(DataType type) {
    return type instanceof FloatType || type instanceof DoubleType;
  }

  /** Whether equal values of the type have equal bytes. */
  public static boolean hasOneSpelling(DataType type) {
    return Exprs.isBinaryStable(type) && !type.existsRecursively(FunctionTraits::isFloatingPoint);
  }

  public boolean ignoresOrder() {
    return order == Order.NONE || order == Order.BYTES;
  }

  public boolean repeatsExactly() {
    return order == Order.NONE;
  }

  public boolean picksByOrder() {
    return order == Order.PICKS;
  }

  /**
   * Whether merging the states of consecutive pieces gives the value, and the errors, of one pass.
   */
  public boolean mergesInOrder() {
    return picksByOrder() || isExact;
  }

  /** Whether merging the states is work that can be shared out. */
  public boolean isHeavy() {
    return state != State.ONE_VALUE && state != State.NUMBERS && state != State.LIST;
  }

  /** A sketch is compressed whenever it is saved or read, and a user's encoder may round. */
  public boolean survivesSaving() {
    return state != State.OBJECT || isExact;
  }

  /**
   * Merging the states of consecutive rows gives the value of one pass, and no error, while the
   * magnitudes of its inputs add up to less than this. It is 0 if that cannot be counted on.
   */
  public static double mergesExactlyBelow(Expression function) {
    if (of(function).mergesInOrder()) {
      return Double.POSITIVE_INFINITY;
    } else if (!(function instanceof Sum || function instanceof Average)) {
      return 0;
    }
    DataType input = function.children().head().dataType();
    if (input instanceof DecimalType decimal) {
      return Math.pow(10, DecimalType.MAX_PRECISION() - decimal.scale()) / 2;
    }
    return !(input instanceof IntegralType) ? 0 : function instanceof Sum ? 0x1p62 : 0x1p52;
  }

  /** Whether the function's values can be divided by their hash. */
  public static boolean dividesByValue(Expression function) {
    State state = of(function).state;
    if (state != State.COUNTED_VALUES && state != State.SET) {
      return false;
    }
    DataType type = function.children().head().dataType();
    return RowOrdering.isOrderable(type)
        && Exprs.isBinaryStable(type)
        && !type.existsRecursively(UserDefinedType.class::isInstance);
  }

  public static boolean selectsByRank(Expression function) {
    return of(function).state == State.RANKED_VALUES;
  }

  /** Whether a parallel merge routes the function's values by content, or reads them twice. */
  public static boolean isDivided(Expression function) {
    return selectsByRank(function) || dividesByValue(function);
  }

  /** Refuses the few functions that give another result, or none, over several pieces. */
  public static Optional<Refusal> checkMergeable(List<AggregateFunction> functions) {
    return functions.stream()
        .filter(function -> comparesByIdentity(function) || !canBeEmpty(function))
        .findFirst()
        .map(function -> new Refusal(Reason.UNSUPPORTED_FUNCTION, function.prettyName()));
  }

  /** Spark counts such a constant as one value only until a buffer is serialized. */
  private static boolean comparesByIdentity(AggregateFunction function) {
    return (function instanceof Mode && function.exists(FunctionTraits::isBytesOrMap))
        || (function instanceof CollectSet && function.exists(FunctionTraits::isNaN));
  }

  private static boolean isBytesOrMap(Expression expression) {
    return expression instanceof Literal
        && (expression.dataType() instanceof BinaryType
            || expression.dataType() instanceof MapType);
  }

  private static boolean isNaN(Expression expression) {
    return expression instanceof Literal literal
        && literal.value() instanceof Number number
        && Double.isNaN(number.doubleValue());
  }

  /** A piece may have no value for a group, and an intersection of no sketches cannot be saved. */
  private static boolean canBeEmpty(AggregateFunction function) {
    if (function instanceof TypedImperativeAggregate<?> typed && !isDivided(function)) {
      try {
        Aggregates.emptyBytes(typed);
      } catch (Exception refused) {
        return false;
      }
    }
    return true;
  }
}
