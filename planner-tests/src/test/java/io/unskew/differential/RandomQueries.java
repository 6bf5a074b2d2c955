package io.unskew.differential;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import org.apache.spark.sql.execution.columnar.DOUBLE;
import org.apache.spark.sql.execution.columnar.STRUCT;

/**
 * Random queries whose answer is determined.
 *
 * <p>A query is a list of steps, so that it shrinks by dropping some. Each step turns {@code $IN}
 * into rows of the same columns: a unique id, a key k, small numbers j, t and v, a double d, a
 * decimal m near its limit, and x, a checksum of everything that was computed on the way.
 */
final class RandomQueries {
  /** The type of the key, as an expression of a skewed number n that is 0 for the hot key. */
  enum Key {
    LONG("n"),
    STRING("repeat('ab', int(n))"),
    DOUBLE(
        "CASE WHEN n = 0 THEN IF(id % 2 = 0, 0.0D, -0.0D) WHEN n = 1 THEN double('NaN') ELSE n END"),
    COLLATED("concat(IF(id % 2 = 0, 'k', 'K'), n) COLLATE UTF8_LCASE"),
    BINARY("binary(repeat('a', int(n)))"),
    DECIMAL("99999999999999999999999999999999999999BD - n"),
    STRUCT("IF(n = 1, NULL, named_struct('a', n, 'b', IF(id % 2 = 0, 0.0F, -0.0F)))"),
    ARRAY("array_repeat(nullif(string(n), '1'), int(n))");

    private final String expression;

    Key(String expression) {
      this.expression = expression;
    }

    String table() {
      return "random_" + name();
    }

    String rows() {
      return """
      SELECT id, %s AS k, int(h2 %% 3) AS j, IF(h3 < 10, NULL, IF(h3 < 45, 3, int(h2 %% 9))) AS t,
        IF(h4 < 20, NULL, h3 - 30) AS v,
        CASE WHEN h4 > 95 THEN NULL WHEN h4 > 92 THEN double('NaN') WHEN h4 > 85 THEN -0.0D
             ELSE (h2 - 50) / 7D * pow(10, h3 %% 9) END AS d,
        IF(h1 %% 9 = 0, NULL, CAST(h4 * 300000000000000000000000000000000BD AS DECIMAL(38, 3))) AS m, id AS x
      FROM (SELECT *, CASE WHEN h1 < 45 THEN 0 WHEN h1 < 60 THEN NULL ELSE h2 %% 6 END AS n
            FROM (SELECT id, pmod(xxhash64(id, 1), 100) AS h1, pmod(xxhash64(id, 2), 100) AS h2,
                    pmod(xxhash64(id, 3), 100) AS h3, pmod(xxhash64(id, 4), 100) AS h4
                  FROM range(0, 42, 1, 3)))\
      """
          .formatted(expression);
    }

    /** Equal keys can differ in their bytes, and any of them may stand for its group. */
    String canonical() {
      return this == COLLATED
          ? "lower(k)"
          : this == DOUBLE || this == STRUCT ? "k IS NULL, hash(k)" : "k";
    }
  }

  record Query(Key key, List<String> steps, Map<String, String> settings) {
    String sql() {
      StringBuilder sql = new StringBuilder("WITH s0 AS (SELECT * FROM $T)");
      for (int i = 0; i < steps.size(); i++) {
        sql.append(",\ns%d AS (%s)".formatted(i + 1, steps.get(i).replace("$IN", "s" + i)));
      }
      sql.append(
          "\nSELECT id, %s, j, t, v, d, m, x FROM s%d".formatted(key.canonical(), steps.size()));
      return sql.toString().replace("$T", key.table());
    }

    @Override
    public String toString() {
      return sql() + "\n" + settings;
    }
  }

  private RandomQueries() {}

  static Arbitrary<Query> queries() {
    Arbitrary<String> keyed =
        Arbitraries.oneOf(join(), subquery(), aggregate(), window(), window());
    Arbitrary<List<String>> before = Arbitraries.oneOf(keyed, keyed, other()).list().ofMaxSize(2);
    Arbitrary<List<String>> after = other().list().ofMaxSize(1);
    Arbitrary<List<String>> steps =
        Combinators.combine(before, keyed, after)
            .as((first, last, rest) ->
                Stream.of(first, List.of(last), rest).flatMap(List::stream).toList());
    return Combinators.combine(Arbitraries.of(Key.class), steps, settings()).as(Query::new);
  }

  private static Arbitrary<Map<String, String>> settings() {
    Map<String, List<String>> choices = new TreeMap<>();
    choices.put("spark.sql.ansi.enabled", List.of("false", "true"));
    choices.put("spark.sql.shuffle.partitions", List.of("2", "3", "1"));
    choices.put("spark.unskew.forcedSplits", List.of("2", "3", "4", "7"));
    choices.put("spark.sql.adaptive.coalescePartitions.enabled", List.of("true", "false"));
    choices.put("spark.sql.execution.useObjectHashAggregateExec", List.of("true", "true", "false"));
    choices.put("spark.sql.adaptive.autoBroadcastJoinThreshold", List.of("-1", "-1", "-1", "1000"));
    choices.put("spark.sql.adaptive.localShuffleReader.enabled", List.of("false", "true"));
    choices.put("spark.sql.codegen.wholeStage", List.of("false", "false", "false", "true"));
    Arbitrary<Map<String, String>> settings = Arbitraries.just(Map.of());
    for (Map.Entry<String, List<String>> choice : choices.entrySet()) {
      settings =
          Combinators.combine(settings, Arbitraries.of(choice.getValue()))
              .as((others, value) -> {
                Map<String, String> all = new TreeMap<>(others);
                all.put(choice.getKey(), value);
                return all;
              });
    }
    return settings;
  }

  /** Fills each %s of the template with one choice. */
  @SafeVarargs
  private static Arbitrary<String> fill(String template, Arbitrary<String>... choices) {
    List<Arbitrary<String>> all = new ArrayList<>();
    for (Arbitrary<String> choice : choices) {
      all.add(choice);
    }
    return Combinators.combine(all).as(values -> template.formatted(values.toArray()));
  }

  private static Arbitrary<String> any(String... choices) {
    return Arbitraries.of(choices);
  }

  private static Arbitrary<String> several(Arbitrary<String> choices) {
    return choices.list().ofMinSize(1).ofMaxSize(3).map(chosen -> String.join(", ", chosen));
  }

  private static Arbitrary<String> otherSide() {
    Arbitrary<String> rows =
        fill(
            "SELECT * FROM $T WHERE %s",
            any("id % 4 = 1", "id % 5 < 2", "id < 9", "id > 28", "t = 3 AND j > 0", "v > 1000"));
    return Arbitraries.oneOf(
        rows,
        rows,
        Combinators.combine(Arbitraries.oneOf(aggregate(), window()), rows)
            .as((step, input) -> step.replace("$IN", "(" + input + ")")));
  }

  private static Arbitrary<String> condition() {
    return fill(
        "%s%s",
        any("a.k = b.k", "a.k = b.k", "a.k <=> b.k", "a.k = b.k AND a.j = b.j", "a.t = b.t"),
        any("", "", " AND a.v < b.v", " AND (a.d > b.d OR a.t = b.t)", " AND a.id % 3 <> b.j"));
  }

  private static Arbitrary<String> join() {
    Arbitrary<String> type = any("INNER", "LEFT", "RIGHT", "FULL");
    return fill(
        """
        SELECT %s xxhash64(nvl(a.id, -1), nvl(b.id, -1)) AS id, %s AS k, nvl(b.j, a.j) AS j, a.t, b.v,
          a.d, b.m, xxhash64(a.x, b.x, a.v, b.d) AS x FROM %s ON %s\
        """,
        any("", "", "/*+ SHUFFLE_HASH(a) */", "/*+ SHUFFLE_HASH(b) */", "/*+ BROADCAST(b) */"),
        any("a.k", "b.k", "nvl(a.k, b.k)"),
        Arbitraries.oneOf(
            fill("$IN a %s JOIN (%s) b", type, otherSide()),
            fill("(%s) a %s JOIN $IN b", otherSide(), type)),
        condition());
  }

  private static Arbitrary<String> subquery() {
    return Arbitraries.oneOf(
        fill(
            "SELECT * FROM $IN a WHERE %s EXISTS (SELECT 1 FROM (%s) b WHERE %s)",
            any("", "NOT", "j = 0 OR", "j = 0 OR NOT"), otherSide(), condition()),
        fill("SELECT * FROM $T a %s JOIN $IN b ON %s", any("SEMI", "ANTI"), condition()),
        fill(
            "SELECT id, k, j, t, (SELECT %s FROM $IN b WHERE %s) AS v, d, m, x FROM $T a",
            any("count(*)", "bit_xor(x) % 50", "bigint(median(v))"),
            any("a.t = b.t", "a.j = b.j", "b.j > 0")));
  }

  /**
   * Functions whose result no order of the rows changes. Sums of m overflow in any order, or none.
   */
  private static Arbitrary<String> orderFree() {
    return any(
        "count(*)",
        "sum(v)",
        "avg(v)",
        "max(d) + 0D",
        "min(string(v))",
        "sum(m)",
        "try_sum(m)",
        "bit_or(id)",
        "avg(decimal(v))",
        "approx_count_distinct(v)",
        "percentile(v, 0.3)",
        "percentile(d + 0D, 0.5)",
        "percentile(m, array(0, 0.5, 1))",
        "mode(v, true)",
        "max_by(v, id)",
        "size(collect_set(v))",
        "sort_array(collect_set(string(t)))",
        "sort_array(collect_list(v))");
  }

  private static Arbitrary<String> aggregate() {
    Arbitrary<String> functions =
        Arbitraries.oneOf(
            orderFree(),
            orderFree(),
            any(
                "count(DISTINCT v)",
                "sum(DISTINCT t)",
                "count(DISTINCT d, j)",
                "percentile(DISTINCT v, 0.5)",
                "median(v) FILTER (WHERE j = 1)",
                "size(collect_set(t) FILTER (WHERE v > 0))",
                "percentile(v, 0.7, j + 1)",
                "mode(string(v), true)",
                "size(collect_set(array(t, j)))",
                "percentile_disc(0.4) WITHIN GROUP (ORDER BY v DESC)",
                "count(*) FILTER (WHERE t > 2)"));
    return Combinators.combine(several(functions), any("k", "k", "k, j", "t", "", "ROLLUP(k, j)"))
        .as((calls, keys) ->
            """
            SELECT xxhash64(min(id), %s) AS id, %s AS k, %s AS j, max(t) AS t, min(v) AS v, min(d) + 0D AS d,
              max(m) AS m, xxhash64(bit_xor(x), %s) AS x FROM $IN %s\
            """
                .formatted(
                    keys.startsWith("ROLLUP") ? "grouping_id()" : "0",
                    keys.contains("k") ? "k" : "min_by(k, id)",
                    keys.contains("j") ? "j" : "max(j)",
                    calls,
                    keys.isEmpty() ? "" : "GROUP BY " + keys));
  }

  private static Arbitrary<String> window() {
    Arbitrary<String> frame =
        any(
            "UNBOUNDED PRECEDING",
            "2 PRECEDING",
            "BETWEEN 1 PRECEDING AND 3 FOLLOWING",
            "BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING",
            "BETWEEN UNBOUNDED PRECEDING AND 1 FOLLOWING",
            "BETWEEN 2 FOLLOWING AND 5 FOLLOWING",
            "BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
            "BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING");
    Arbitrary<String> ordered =
        any(
            "sum(d)",
            "stddev(v)",
            "first(v, true)",
            "last(d)",
            "collect_list(t)",
            "nth_value(v, 2)",
            "nth_value(v, 3) IGNORE NULLS",
            "sum(IF(j = 0, -m, m))",
            "max_by(id, t)",
            "sum(v * 20000000000000000L)",
            "try_sum(v * 20000000000000000L)");
    Arbitrary<String> calls =
        Arbitraries.oneOf(
            fill("%s OVER (@ ORDER BY #, id ROWS %s)", ordered, frame),
            fill(
                "%s OVER (@ ORDER BY #, id)",
                any(
                    "row_number()",
                    "ntile(5)",
                    "lag(v)",
                    "lead(d, 4, v)",
                    "lag(v, 2) IGNORE NULLS",
                    "lead(t) IGNORE NULLS")),
            fill(
                "%s() OVER (@ ORDER BY #)", any("rank", "dense_rank", "percent_rank", "cume_dist")),
            Combinators.combine(
                    orderFree(),
                    Arbitraries.oneOf(
                        any("@", "@ ORDER BY #"), fill("@ ORDER BY # RANGE %s", frame)))
                .as((function, spec) ->
                    function.replaceFirst(
                        "^((?:size\\(|sort_array\\()?\\w+\\((?:[^()]|\\([^()]*\\))*\\))",
                        "$1 OVER (" + spec + ")")));
    Arbitrary<String> step =
        fill(
            """
            SELECT id, k, j, t, %s AS v, d, m, xxhash64(x, %s) AS x FROM $IN\
            """,
            any("v", "v", "bigint(rank() OVER (@ ORDER BY #))"), several(calls));
    return Combinators.combine(
            step,
            any("PARTITION BY k", "PARTITION BY k", "PARTITION BY k, j", "PARTITION BY t", ""),
            fill("%s%s", any("t", "v", "j"), any("", " DESC", " NULLS LAST")))
        .as((sql, partition, order) -> sql.replace("@", partition).replace("#", order));
  }

  private static Arbitrary<String> other() {
    return Arbitraries.oneOf(
        fill(
            "SELECT /*+ %s */ * FROM $IN",
            any(
                "REPARTITION(k)",
                "REPARTITION(3, k)",
                "REPARTITION(2)",
                "REPARTITION(1)",
                "REBALANCE(k)",
                "COALESCE(1)",
                "REPARTITION_BY_RANGE(2, t)")),
        fill(
            "SELECT * FROM $IN %s",
            any(
                "WHERE x % 3 <> 0",
                "WHERE v > 1000",
                "WHERE v < 4",
                "ORDER BY id LIMIT 20",
                "ORDER BY t, id",
                "DISTRIBUTE BY k SORT BY t")),
        fill(
            "SELECT xxhash64(id, 1) AS id, k, j, t, v, d, m, x FROM $IN UNION ALL %s", otherSide()),
        any(
            "SELECT xxhash64(id, e) AS id, k, e AS j, t, v, d, m, x FROM $IN LATERAL VIEW explode(array(0, 2)) AS e",
            "SELECT DISTINCT id, k, j, t, v, d + 0D AS d, m, x FROM $IN",
            "SELECT * EXCEPT (n) FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY t) AS n FROM $IN) WHERE n < 4"));
  }
}
