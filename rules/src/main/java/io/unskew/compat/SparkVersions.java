package io.unskew.compat;

import java.lang.reflect.Method;
import java.util.Arrays;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.util.Utils;
import scala.Option;

/** What differs between the supported Spark lines. Nothing else inspects versions. */
public final class SparkVersions {
  private static final String EXPRESSIONS = "org.apache.spark.sql.catalyst.expressions.";

  private SparkVersions() {}

  /** Spark 3.5.0 has no hook between the planner and EnsureRequirements. */
  public static boolean hasPostPlannerHook() {
    return Arrays.stream(SparkSessionExtensions.class.getMethods())
        .anyMatch(method -> method.getName().equals("injectQueryPostPlannerStrategyRule"));
  }

  /** A timestamp plus an interval. Spark 4.1 renamed TimeAdd to TimestampAddInterval. */
  public static Expression timestampPlus(Expression timestamp, Expression interval, String zone) {
    boolean renamed = Utils.classIsLoadable(EXPRESSIONS + "TimestampAddInterval");
    try {
      return Class.forName(EXPRESSIONS + (renamed ? "TimestampAddInterval" : "TimeAdd"))
          .asSubclass(Expression.class)
          .getConstructor(Expression.class, Expression.class, Option.class)
          .newInstance(timestamp, interval, Option.apply(zone));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Cannot add an interval to a timestamp", e);
    }
  }

  /** Calls a method that Java cannot name. */
  static Object call(Object target, String name, DataType argument) {
    try {
      Method method = target.getClass().getMethod(name, DataType.class);
      return method.invoke(target, argument);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Cannot call " + name, e);
    }
  }
}
