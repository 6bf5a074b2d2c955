package io.unskew.proof;

import io.unskew.decision.Decision;
import io.unskew.decision.DecisionLog;
import io.unskew.testing.Comparison;
import io.unskew.testing.Sessions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * One run of a statement that may well fail.
 *
 * @param rows as text, sorted
 * @param wasRejected whether the statement failed before it was planned
 */
record Trial(
    List<String> rows, @Nullable Throwable failure, boolean wasRejected, List<Decision> decisions) {
  static Trial run(SparkSession session, Map<String, String> settings, String sql) {
    return Sessions.with(
        session,
        settings,
        () -> {
          DecisionLog log = DecisionLog.of(session);
          log.clear();
          Dataset<Row> result = null;
          try {
            result = session.sql(sql);
            List<String> rows =
                result.collectAsList().stream().map(Comparison::text).sorted().toList();
            return new Trial(rows, null, false, log.recent());
          } catch (Exception | AssertionError e) {
            return new Trial(List.of(), e, result == null, log.recent());
          }
        });
  }

  boolean hasFailed() {
    return failure != null;
  }

  /** The innermost error class, or else the class of the innermost exception. */
  @SuppressWarnings("deprecation") // Its successor, getCondition, is not in Spark 3.5.
  String error() {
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

  Optional<String> differenceFrom(Trial plain) {
    if (rows.equals(plain.rows) && error().equals(plain.error())) {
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
}
