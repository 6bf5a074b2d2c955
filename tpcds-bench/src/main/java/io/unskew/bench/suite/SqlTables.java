package io.unskew.bench.suite;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.SparkSession;

/**
 * The tables of a {@code tables.sql}. It holds {@code CREATE TABLE name USING format ... AS SELECT}
 * statements, and {@code SET name = value} statements that give its variables their defaults.
 */
public final class SqlTables implements Tables {
  private static final long SMALL_ROWS = 400_000;
  private static final String SKEWED = "skewed";
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{\\s*(\\w+)\\s*}");
  private static final Pattern SET = Pattern.compile("(?is)SET\\s+(\\w+)\\s*=\\s*(.+)");
  private static final Pattern CREATE =
      Pattern.compile("(?is)(CREATE\\s+TABLE\\s+`?(\\w+)`?\\s+USING\\s+[\\w.]+)(.*)");

  private final String script;
  private final long rows;
  private final Map<String, String> overrides;
  private final TableStore store;
  private final List<Definition> definitions = new ArrayList<>();

  /** A CREATE TABLE statement, cut where its LOCATION goes, and the earlier tables it reads. */
  private record Definition(String name, String head, String tail, List<Definition> inputs) {
    String recipe() {
      return head + tail + inputs.stream().map(Definition::recipe).toList();
    }
  }

  public SqlTables(String script, long rows, Map<String, String> overrides, TableStore store) {
    this.script = script;
    this.rows = rows;
    this.overrides = overrides;
    this.store = store;
    Map<String, String> variables =
        new HashMap<>(Map.of("rows", Long.toString(rows), SKEWED, "true"));
    overrides.forEach((name, value) -> {
      if (VARIABLE
          .matcher(script)
          .results()
          .noneMatch(use -> name.equalsIgnoreCase(use.group(1)))) {
        throw new BadInputException("tables.sql does not use ${" + name + "}.");
      }
      variables.put(lowerCase(name), value);
    });
    for (String statement : SqlText.statements(script)) {
      String sql = substitute(statement, variables);
      Matcher set = SET.matcher(sql);
      if (set.matches()) {
        variables.putIfAbsent(lowerCase(set.group(1)), set.group(2));
      } else {
        definitions.add(parse(sql));
      }
    }
  }

  private static String lowerCase(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  private static String substitute(String statement, Map<String, String> variables) {
    return VARIABLE
        .matcher(statement)
        .replaceAll(use -> {
          String value = variables.get(lowerCase(use.group(1)));
          if (value == null) {
            throw new BadInputException(
                "tables.sql uses " + use.group() + ", which has no value: SET it or give --var.");
          }
          return Matcher.quoteReplacement(value);
        });
  }

  private Definition parse(String statement) {
    Matcher create = CREATE.matcher(statement);
    if (!create.matches()) {
      throw new BadInputException(
          "tables.sql takes only 'CREATE TABLE name USING format AS ...' and 'SET name = value', not: "
              + StringUtils.abbreviate(statement, 80));
    }
    String tail = create.group(3);
    return new Definition(lowerCase(create.group(2)), create.group(1), tail, namedIn(tail));
  }

  private List<Definition> namedIn(String sql) {
    return definitions.stream().filter(table -> SqlText.mentions(sql, table.name())).toList();
  }

  @Override
  public void open(SparkSession spark, String sql) {
    namedIn(sql).forEach(table -> open(spark, table));
  }

  private void open(SparkSession spark, Definition table) {
    store.open(
        spark,
        table.name(),
        table.recipe(),
        location -> {
          table.inputs().forEach(input -> open(spark, input));
          Zipf.register(spark);
          spark.sql(table.head() + " LOCATION " + SqlText.literal(location) + table.tail());
        });
  }

  @Override
  public Tables even() {
    Map<String, String> even = new HashMap<>(overrides);
    even.put(SKEWED, "false");
    return new SqlTables(script, rows, even, store);
  }

  @Override
  public Tables small() {
    return new SqlTables(script, Math.min(rows, SMALL_ROWS), overrides, store);
  }

  @Override
  public double size() {
    return (double) rows;
  }
}
