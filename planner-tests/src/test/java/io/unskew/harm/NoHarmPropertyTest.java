package io.unskew.harm;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.testing.Effort;
import io.unskew.testing.Growth;
import io.unskew.testing.MisleadingSample;
import io.unskew.testing.Tally;
import java.util.List;
import java.util.Map;
import net.jqwik.api.AfterFailureMode;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.Tag;
import net.jqwik.api.Tuple;
import net.jqwik.api.lifecycle.AddLifecycleHook;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.AroundPropertyHook;
import net.jqwik.api.lifecycle.PropertyExecutionResult;
import net.jqwik.api.lifecycle.PropertyExecutor;
import net.jqwik.api.lifecycle.PropertyLifecycleContext;

/** Hunts for a rewrite whose cost grows faster than plain Spark's. */
@Tag("spark-4.1")
class NoHarmPropertyTest {
  private static final Tally TALLY = new Tally("counted queries");

  /** Queries over a table {@code e(id, k, ts, v, pad)}, and the rows that they need to be split. */
  private record Shape(int rows, String sql) {}

  private static final List<Shape> SHAPES =
      List.of(
          window("row_number() OVER (w), sum(v) OVER (w)"),
          window("row_number() OVER (ORDER BY 'x')"),
          window("lag(IF(id % 50000 = 2, v, NULL)) IGNORE NULLS OVER (w)"),
          window("lead(IF(ts < 40, v, NULL), 2) IGNORE NULLS OVER (w), count(*) OVER (w)"),
          window("lag(v, 90000) OVER (w)"),
          window("sum(v) OVER (w ROWS BETWEEN 9 PRECEDING AND 3 FOLLOWING), max(pad) OVER (w)"),
          window("count(*) OVER (w RANGE 20 PRECEDING)"),
          window("percentile(id, 0.5) OVER (PARTITION BY k ORDER BY ts * 4 DIV $N)"),
          window("percentile(v % 3, 0.5) OVER (w)"),
          window("sum(v) OVER (PARTITION BY k), last(v) OVER (PARTITION BY k)"),
          window("sum(v) OVER (PARTITION BY k)", 800_000),
          new Shape(
              300_000,
              "SELECT k, percentile(id, 0.3), size(collect_set(id)), mode(v DIV 900) FROM e GROUP BY k"),
          new Shape(
              300_000,
              "SELECT k, count(DISTINCT id), max(v) FROM (SELECT /*+ REPARTITION(k) */ * FROM e) GROUP BY k"),
          new Shape(
              900_000, "SELECT e.*, d.id AS w FROM range(0, $N, 1, 2) d FULL JOIN e ON d.id = e.k"),
          join(4000, "SEMI", "b.ts < a.ts"),
          join(4000, "ANTI", "b.ts > a.ts - 2000"),
          join(40_000, "SEMI", "b.id < a.id"),
          join(40_000, "ANTI", "b.id <= a.id AND b.id < 9"),
          join(3000, "LEFT", "b.ts = a.ts + a.v - b.v"),
          new Shape(
              400_000,
              "SELECT * FROM (SELECT id, id DIV 3 AS k FROM range(0, 9000, 1, 2)) a SEMI JOIN e b ON a.k = b.k AND pair(a.id, b.id) AND b.v > a.id"),
          new Shape(
              400_000,
              "SELECT * FROM (SELECT id, id % 30 AS k FROM range(0, 9000, 1, 2)) a SEMI JOIN e b ON a.k = b.k AND pair(a.id, b.id) AND b.id < a.id + 9"));

  private static Shape window(String functions) {
    return window(functions, 400_000);
  }

  private static Shape window(String functions, int rows) {
    return new Shape(
        rows,
        "SELECT *, %s FROM e".formatted(functions.replace("(w", "(PARTITION BY k ORDER BY ts")));
  }

  private static Shape join(int rows, String type, String condition) {
    return new Shape(
        rows,
        "SELECT a.* FROM e a %s JOIN e b ON a.k = b.k AND pair(a.id, b.id) AND %s"
            .formatted(type, condition));
  }

  /** One query on one kind of data. {@code depth} is the number of projections on its way. */
  record Case(
      Shape shape,
      String key,
      String time,
      int width,
      int tasks,
      int depth,
      MisleadingSample sample) {
    String sql(int size) {
      String rows =
          "SELECT id, %s AS k, %s AS ts, id * 7919 %% 977 AS v, repeat(hex(xxhash64(id)), %d) AS pad FROM range(0, $N, 1, %d)"
              .formatted(key, time, width, tasks);
      for (int i = 0; i < depth; i++) {
        rows =
            "SELECT id, k, ts, IF(v = %d, v + 1, v) AS v, pad FROM (%s)".formatted(1000 + i, rows);
      }
      return ("WITH e AS (" + rows + ") " + shape.sql())
          .replace("$N", String.valueOf((long) shape.rows() * size));
    }
  }

  /** Takes the number of cases and their seed from system properties. */
  static final class Sized implements AroundPropertyHook {
    @Override
    public PropertyExecutionResult aroundProperty(
        PropertyLifecycleContext context, PropertyExecutor property) throws Throwable {
      context
          .attributes()
          .setTries(Integer.getInteger("unskew.proof.cases", Effort.pick(3, 10, 100)));
      context.attributes().setSeed(System.getProperty("unskew.proof.seed", "1").strip());
      return property.execute();
    }
  }

  @Property(
      edgeCases = EdgeCasesMode.NONE,
      shrinking = ShrinkingMode.OFF,
      afterFailure = AfterFailureMode.RANDOM_SEED)
  @AddLifecycleHook(Sized.class)
  void growsNoFasterThanPlainSpark(@ForAll("cases") Case chosen) {
    TALLY.addQuery(Growth.assertNoHarm(chosen::sql, Map.of(), chosen.sample()).decisions());
  }

  @Provide
  Arbitrary<Case> cases() {
    return Combinators.combine(
            Arbitraries.of(SHAPES),
            Arbitraries.of(
                "IF(id % 4 > 0, 2, id)",
                "IF(id < $N * 0.7, 2, id)", "IF(id % 4 > 0, id % 2 + 1, id % 999)"),
            Arbitraries.of("id", "$N - id", "pmod(xxhash64(id), $N)", "id * 7919 % $N"),
            Arbitraries.of(0, 0, 6),
            Arbitraries.of(1, 8, 8),
            // Spark's own filter pushdown triples with each projection, and fills the heap at 12.
            Arbitraries.of(0, 8),
            Arbitraries.frequency(
                Tuple.of(3, MisleadingSample.HONEST), Tuple.of(1, MisleadingSample.EMPTY),
                Tuple.of(1, MisleadingSample.FIRST_TASK_ONLY),
                    Tuple.of(1, MisleadingSample.ALL_TIES)))
        .as(Case::new);
  }

  @AfterContainer
  static void rewritesRan() {
    TALLY.print();
    assertThat(TALLY.of("rewritten")).isGreaterThan(TALLY.of("queries") / 4);
  }
}
