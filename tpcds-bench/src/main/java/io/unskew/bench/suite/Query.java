package io.unskew.bench.suite;

import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * One SQL file: statements that prepare the session, such as SET, and then the query to time. For a
 * PySpark job, {@code select} is its script.
 *
 * @param builder makes the query that {@code select} spells; null for a PySpark job
 * @param written the table that is the answer, if the timed statement writes one
 */
public record Query(
    List<String> setup,
    String select,
    @Nullable Function<SparkSession, Dataset<Row>> builder,
    @Nullable String written) {
  private static final Pattern WRITES = Pattern.compile("(?i)--\\s*writes\\s*:\\s*(\\w+)");

  public Query(
      List<String> setup, String select, @Nullable Function<SparkSession, Dataset<Row>> builder) {
    this(setup, select, builder, null);
  }

  static Query parse(String fileName, String script) {
    if (fileName.endsWith(".py")) {
      return new Query(List.of(), script, null);
    }
    List<String> statements = SqlText.statements(script);
    if (statements.isEmpty()) {
      throw new BadInputException(fileName + " holds no query.");
    }
    int last = statements.size() - 1;
    String select = statements.get(last);
    Matcher writes = WRITES.matcher(script);
    return new Query(
        statements.subList(0, last),
        select,
        spark -> spark.sql(select),
        writes.find() ? writes.group(1) : null);
  }

  /** All the statements, as a script. */
  public String text() {
    return String.join("", setup.stream().map(statement -> statement + ";\n").toList()) + select;
  }
}
