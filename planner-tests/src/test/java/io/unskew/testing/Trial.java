package io.unskew.testing;

import static io.unskew.compat.Scala.list;

import io.unskew.decision.Decision;
import io.unskew.report.DecisionLog;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.jspecify.annotations.Nullable;

/**
 * One run of a query, which may fail. Every comparison with plain Spark is made of two of these.
 *
 * @param rows as text, in the order returned
 * @param wasRejected whether the query failed before it was planned
 * @param plan the executed adaptive plan
 */
public record Trial(
    List<String> rows,
    @Nullable Throwable failure,
    boolean wasRejected,
    List<Decision> decisions,
    String plan) {
  public static Trial run(SparkSession session, Map<String, String> settings, String sql) {
    return run(session, settings, spark -> spark.sql(sql));
  }

  public static Trial run(
      SparkSession session,
      Map<String, String> settings,
      Function<SparkSession, Dataset<Row>> query) {
    DecisionLog log = DecisionLog.of(session);
    log.clear();
    return Sessions.with(
        session,
        settings,
        () -> {
          Dataset<Row> result = null;
          try {
            result = query.apply(session);
            List<String> rows = result.collectAsList().stream().map(Trial::text).toList();
            SparkPlan executed = result.queryExecution().executedPlan();
            String plan =
                (executed instanceof AdaptiveSparkPlanExec aqe ? aqe.executedPlan() : executed)
                    .toString();
            return new Trial(rows, null, false, log.recent(), plan);
          } catch (Exception | AssertionError e) {
            return new Trial(List.of(), e, result == null, log.recent(), "");
          }
        });
  }

  public List<String> sortedRows() {
    return rows.stream().sorted().toList();
  }

  public boolean hasFailed() {
    return failure != null;
  }

  /** The innermost error class, or else the class of the innermost exception. */
  @SuppressWarnings("deprecation") // Its successor, getCondition, is not in Spark 3.5.
  public String error() {
    String errorClass = "";
    String type = "";
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      type = cause.getClass().getName();
      if (cause instanceof SparkThrowable known && known.getErrorClass() != null) {
        errorClass = known.getErrorClass();
      }
    }
    // An overflowing decimal sum has two classes. Which one Spark raises depends on which task is
    // first.
    return errorClass.isEmpty()
        ? type
        : errorClass.replace("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "ARITHMETIC_OVERFLOW");
  }

  public Optional<String> differenceFrom(Trial plain) {
    if (sortedRows().equals(plain.sortedRows()) && error().equals(plain.error())) {
      return Optional.empty();
    }
    return Optional.of(
        "only plain Spark: %s %s%nonly Unskew: %s %s%n%s"
            .formatted(plain.error(), plain.without(this), error(), without(plain), decisions));
  }

  private List<String> without(Trial other) {
    List<String> rest = new ArrayList<>(rows);
    other.rows.forEach(rest::remove);
    return rest.subList(0, Math.min(3, rest.size()));
  }

  /** Unlike Row.equals, this tells -0.0 from 0.0 and shows the content of bytes. */
  public static String text(Object value) {
    if (value instanceof Row row) {
      return text(row.toSeq());
    } else if (value instanceof scala.collection.Seq<?> values) {
      return list(values).stream().map(Trial::text).toList().toString();
    }
    return value instanceof byte[] bytes ? Arrays.toString(bytes) : String.valueOf(value);
  }
}
