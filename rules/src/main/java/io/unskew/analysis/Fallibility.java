package io.unskew.analysis;

import io.unskew.compat.Exprs;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Abs;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.BinaryMathExpression;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.DateDiff;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.Greatest;
import org.apache.spark.sql.catalyst.expressions.HashExpression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.KnownFloatingPointNormalized;
import org.apache.spark.sql.catalyst.expressions.Least;
import org.apache.spark.sql.catalyst.expressions.Length;
import org.apache.spark.sql.catalyst.expressions.Levenshtein;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Lower;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.StringPredicate;
import org.apache.spark.sql.catalyst.expressions.Substring;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.UnaryMathExpression;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.Upper;
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NumericType;

/**
 * Tells the expressions that raise no error for any row, so that evaluating them more or less often
 * cannot show.
 */
public final class Fallibility {
  private static final List<Class<?>> NEVER_FAIL =
      List.of(
          Attribute.class,
          Literal.class,
          Alias.class,
          SortOrder.class,
          BinaryComparison.class,
          And.class,
          Or.class,
          Not.class,
          IsNull.class,
          IsNotNull.class,
          In.class,
          InSet.class,
          Coalesce.class,
          If.class,
          CaseWhen.class,
          Greatest.class,
          Least.class,
          GetStructField.class,
          CreateNamedStruct.class,
          StringPredicate.class,
          Levenshtein.class,
          Lower.class,
          Upper.class,
          Length.class,
          Substring.class,
          DateDiff.class,
          UnscaledValue.class,
          HashExpression.class,
          KnownFloatingPointNormalized.class,
          NormalizeNaNAndZero.class);

  private Fallibility() {}

  public static boolean cannotFail(Expression expression) {
    return fallibleParts(expression).isEmpty();
  }

  /** The outermost parts that could fail. */
  public static List<Expression> fallibleParts(Expression expression) {
    return Exprs.outermost(List.of(expression), part -> !cannotFailItself(part));
  }

  private static boolean cannotFailItself(Expression part) {
    if (NEVER_FAIL.stream().anyMatch(type -> type.isInstance(part))) {
      return true;
    } else if (part instanceof Cast cast) {
      return cast.child().dataType() instanceof NumericType
          && (cast.dataType() instanceof DoubleType
              || (cast.dataType() instanceof IntegralType
                  && Cast.canUpCast(cast.child().dataType(), cast.dataType())));
    } else if (part instanceof BinaryArithmetic arithmetic) {
      boolean mayDivideByZero =
          !(part instanceof Add || part instanceof Subtract || part instanceof Multiply)
              && !(arithmetic.right() instanceof Literal by
                  && by.value() instanceof Double value
                  && value != 0);
      return part.dataType() instanceof NumericType
          && (!arithmetic.failOnError() || (isDouble(part) && !mayDivideByZero));
    } else if (part instanceof Abs abs) {
      return isDouble(part) || (part.dataType() instanceof NumericType && !abs.failOnError());
    }
    return (part instanceof UnaryMathExpression || part instanceof BinaryMathExpression)
        && isDouble(part);
  }

  private static boolean isDouble(Expression part) {
    return part.dataType() instanceof DoubleType;
  }
}
