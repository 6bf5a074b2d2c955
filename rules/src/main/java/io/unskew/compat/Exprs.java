package io.unskew.compat;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BindReferences;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Empty2Null;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.package$;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StringType;
import scala.Option;

/** Catalyst expressions, built and inspected without Scala's default arguments and traits. */
public final class Exprs {
  private Exprs() {}

  public static Attribute attribute(String name, DataType type) {
    return new AttributeReference(
        name, type, true, Metadata.empty(), NamedExpression.newExprId(), seq());
  }

  public static Alias alias(Expression child, String name) {
    return new Alias(child, name, NamedExpression.newExprId(), seq(), Option.empty(), seq());
  }

  /** Gives {@code child} the identity of an existing column. */
  public static Alias aliasAs(Expression child, Attribute column) {
    Option<Metadata> metadata = Option.apply(column.metadata());
    return new Alias(child, column.name(), column.exprId(), column.qualifier(), metadata, seq());
  }

  public static Literal zeroOf(DataType type) {
    // The Scala method is named "default", which Java cannot call.
    return (Literal)
        Failable.get(() -> MethodUtils.invokeMethod(Literal$.MODULE$, "default", type));
  }

  public static Expression cast(Expression child, DataType type) {
    return new Cast(child, type, Option.empty());
  }

  public static SortOrder ascending(Expression child) {
    return new SortOrder(child, Ascending$.MODULE$, NullsFirst$.MODULE$, seq());
  }

  public static List<SortOrder> ascending(List<? extends Expression> children) {
    return children.stream().map(Exprs::ascending).toList();
  }

  /** Orders rows that hold the sort keys themselves, from column {@code first} on. */
  public static Comparator<InternalRow> orderingOfColumns(List<SortOrder> order, int first) {
    List<SortOrder> bound = new ArrayList<>();
    for (SortOrder key : order) {
      Expression column = new BoundReference(first + bound.size(), key.dataType(), true);
      bound.add(new SortOrder(column, key.direction(), key.nullOrdering(), seq()));
    }
    return RowOrdering.create(seq(bound), seq());
  }

  public static List<Expression> keysOf(List<SortOrder> order) {
    return order.stream().map(SortOrder::child).toList();
  }

  /** Spark's own shuffle hash, under which equal keys are equal, whatever their type. */
  public static Expression hash(List<? extends Expression> keys) {
    return new HashPartitioning(seq(keys), 1).partitionIdExpression().children().head();
  }

  public static Expression bind(Expression expression, List<Attribute> input) {
    return BindReferences.bindReference(
        expression, package$.MODULE$.AttributeSeq(seq(input)), false);
  }

  public static UnsafeProjection projection(
      List<? extends Expression> expressions, List<Attribute> input) {
    return UnsafeProjection.create(Scala.<Expression>seq(expressions), seq(input));
  }

  /** Writes rows of the given types in the unsafe format. */
  public static UnsafeProjection projection(List<DataType> types) {
    return UnsafeProjection.create(types.toArray(DataType[]::new));
  }

  public static List<DataType> types(List<? extends Expression> expressions) {
    return expressions.stream().map(Expression::dataType).toList();
  }

  public static List<Expression> plain(List<? extends NamedExpression> named) {
    return named.stream().map(Expression.class::cast).toList();
  }

  public static List<Attribute> attributes(List<? extends NamedExpression> named) {
    return named.stream().map(NamedExpression::toAttribute).toList();
  }

  /** The outermost sub-expressions of a type. */
  public static <T> List<T> collect(List<? extends Expression> roots, Class<T> type) {
    return outermost(roots, type::isInstance).stream().map(type::cast).toList();
  }

  public static List<Expression> outermost(
      List<? extends Expression> roots, Predicate<Expression> test) {
    List<Expression> found = new ArrayList<>();
    for (Expression root : roots) {
      found.addAll(test.test(root) ? List.of(root) : outermost(list(root.children()), test));
    }
    return found;
  }

  /** Replaces the outermost sub-expressions for which {@code rule} returns another object. */
  public static Expression replace(Expression expression, UnaryOperator<Expression> rule) {
    Expression replaced = rule.apply(expression);
    return replaced != expression
        ? replaced
        : expression.mapChildren(child -> replace(child, rule));
  }

  public static int indexOf(List<? extends Expression> expressions, Expression wanted) {
    for (int i = 0; i < expressions.size(); i++) {
      if (expressions.get(i).semanticEquals(wanted)) {
        return i;
      }
    }
    return -1;
  }

  /** Whether values of this type are equal exactly when their bytes are. */
  public static boolean isBinaryStable(DataType type) {
    // Collated strings, which Spark 3.5 lacks, differ from the plain string type.
    return !type.existsRecursively(
        part -> part instanceof StringType && !part.equals(DataTypes.StringType));
  }

  public static String names(List<? extends Expression> expressions) {
    return expressions.stream().map(Expression::toString).collect(Collectors.joining(", "));
  }

  /** Whether {@code column} appears only as the first argument of {@code allowed} expressions. */
  public static boolean isOnlyUnder(
      Predicate<Expression> allowed, Attribute column, List<Expression> expressions) {
    return expressions.stream()
        .allMatch(e ->
            (allowed.test(e) && e.children().head().semanticEquals(column))
                || (!e.semanticEquals(column) && isOnlyUnder(allowed, column, list(e.children()))));
  }

  /** How many of the expressions differ in meaning. */
  public static int countDistinct(List<Expression> expressions) {
    return (int) expressions.stream().map(Expression::canonicalized).distinct().count();
  }

  /** Rows of one partition agree on much of the shuffle's own hash, so this one is seeded anew. */
  public static Expression independentHash(List<? extends Expression> keys) {
    List<Expression> seeded = new ArrayList<>(keys);
    seeded.add(0, new Literal(1, DataTypes.IntegerType));
    return hash(seeded);
  }

  public static List<ExprId> ids(List<Attribute> columns) {
    return columns.stream().map(Attribute::exprId).toList();
  }

  @SafeVarargs
  public static <T> List<T> concat(List<? extends T>... lists) {
    List<T> all = new ArrayList<>();
    for (List<? extends T> each : lists) {
      all.addAll(each);
    }
    return List.copyOf(all);
  }

  /**
   * A partitioned write turns an empty string into NULL, which keeps the rows of a folder in order.
   */
  public static Expression withoutEmptyToNull(Expression expression) {
    return expression instanceof Empty2Null wrapped ? wrapped.child() : expression;
  }

  public static List<Attribute> nullable(List<Attribute> columns) {
    return columns.stream().map(column -> column.withNullability(true)).toList();
  }

  /** The parts that AND joins, in the order in which they are evaluated. */
  public static List<Expression> conjuncts(Expression condition) {
    return outermost(List.of(condition), part -> !(part instanceof And));
  }
}
