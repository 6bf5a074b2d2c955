package io.unskew.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.holdenkarau.spark.testing.JavaRDDComparisons;
import io.unskew.decision.Decision;
import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Runs a query with and without the extension. Each check compares the answers and also asserts
 * what was decided, since equal answers prove nothing if no rule fired.
 */
public final class Comparison {

  private final String name;
  private final Function<SparkSession, Dataset<Row>> query;
  private final Map<String, String> settings = new LinkedHashMap<>();
  private boolean isOrdered;
  private String expectedError = "";
  private List<Decision> decisions = List.of();
  private String plan = "";

  private Comparison(String name, Function<SparkSession, Dataset<Row>> query) {
    this.name = name;
    this.query = query;
  }

  public static Comparison of(String sql) {
    return new Comparison(sql, session -> session.sql(sql));
  }

  public static Comparison of(Function<SparkSession, Dataset<Row>> query) {
    return new Comparison("the DataFrame", query);
  }

  public Comparison with(String key, Object value) {
    settings.put(key, value.toString());
    return this;
  }

  /** The rows must also come in the same order. */
  public Comparison inOrder() {
    isOrdered = true;
    return this;
  }

  /** Both runs must fail with an error class that starts like this. */
  public Comparison failingWith(String errorClass) {
    expectedError = errorClass;
    return this;
  }

  /**
   * Asserts the same answer, from a rewrite that ran and used all of these techniques. With none
   * named, it must be a split.
   */
  public Comparison isRewritten(Technique... techniques) {
    compare();
    List<Decision> applied =
        decisions.stream()
            .filter(made -> made.isApplied() && (techniques.length > 0 || made.splits() > 0))
            .toList();
    assertThat(applied).as("rewrites of %s, given %s", name, decisions).isNotEmpty();
    assertThat(applied.stream().flatMap(made -> made.remedy().techniques().stream()).toList())
        .as("techniques for %s", name)
        .containsAll(List.of(techniques));
    return this;
  }

  /** Asserts the same answer, from a rewrite that watches for a retry with other rows. */
  public Comparison isVerified() {
    assertThat(isRewritten().plan).contains("VerifyRetries");
    return this;
  }

  /**
   * Asserts the same answer, and this refusal. Operators below the refused one may still be split,
   * whole keys may get more tasks, and a shortcut may be taken.
   */
  public Comparison isDeclined(Reason reason) {
    compare();
    assertThat(decisions.stream().flatMap(made -> made.reason().stream()).toList())
        .as("reasons for %s, given %s", name, decisions)
        .contains(reason);
    assertThat(plan.lines().filter(line -> line.contains("Unskew")))
        .allMatch(line ->
            line.contains("restored layout")
                || line.contains("finer tasks")
                || !line.contains("splits="));
    return this;
  }

  /** Asserts the same answer alone. The caller must look at the {@link #decisions}. */
  public Comparison compare() {
    Trial expected = Trial.run(Sessions.plain(), settings, query);
    Trial actual = Trial.run(Sessions.unskew(), settings, query);
    decisions = actual.decisions();
    plan = actual.plan();
    for (Trial trial : List.of(expected, actual)) {
      if (trial.hasFailed() && expectedError.isEmpty()) {
        throw new AssertionError(name, trial.failure());
      }
    }
    assertThat(expected.error()).as("plain Spark's error for %s", name).startsWith(expectedError);

    assertThat(actual.error()).as("the error for %s", name).isEqualTo(expected.error());
    if (isOrdered) {
      assertThat(actual.rows()).as("%s%n%s", name, plan).containsExactlyElementsOf(expected.rows());
    } else {
      assertSameRows(expected.rows(), actual.rows());
    }
    return this;
  }

  public List<Decision> decisions() {
    return decisions;
  }

  /** The executed adaptive plan of the run with the extension. */
  public String plan() {
    return plan;
  }

  private void assertSameRows(List<String> expected, List<String> actual) {
    if (expected.stream().sorted().toList().equals(actual.stream().sorted().toList())) {
      return;
    }
    // It takes a Spark job, so it only serves to name a row that differs and its two counts.
    JavaSparkContext context = JavaSparkContext.fromSparkContext(Sessions.plain().sparkContext());
    Object difference =
        JavaRDDComparisons.compareRDD(
            context.parallelize(expected, 1), context.parallelize(actual, 1));
    throw new AssertionError(
        "(row, expected count, actual count) is %s for %s with %s%n%s"
            .formatted(difference, name, settings, plan));
  }
}
