package io.unskew.window;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.testing.Comparison;
import io.unskew.testing.Tries;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.lifecycle.AddLifecycleHook;

/** Random window specifications against plain Spark, with ranges as small as one row. */
class RandomWindowTest {

  @Property(seed = "20270102")
  @AddLifecycleHook(Tries.class)
  void givesSparksAnswer(@ForAll("queries") String sql, @ForAll("splits") int splits) {
    Comparison comparison = Comparison.of(sql).with("spark.unskew.forcedSplits", splits).compare();
    assertThat(comparison.decisions())
        .anyMatch(made ->
            (made.isApplied() && made.splits() > 0)
                || made.explanation().contains("moves ties around NULLs"));
  }

  @Provide
  Arbitrary<Integer> splits() {
    return Arbitraries.of(3, 9, 60);
  }

  @Provide
  Arbitrary<String> queries() {
    Arbitrary<String> partition =
        Arbitraries.of("", "PARTITION BY k", "PARTITION BY s", "PARTITION BY s, k2");
    Arbitrary<String> order =
        Combinators.combine(
                Arbitraries.of("t", "v", "m", "id"),
                Arbitraries.of("", " DESC", " NULLS LAST", " DESC NULLS FIRST"))
            .as(String::concat);
    Arbitrary<List<String>> functions =
        Arbitraries.oneOf(byPosition(), byValue()).list().ofMinSize(1).ofMaxSize(4);
    return Combinators.combine(partition, order, functions)
        .as((keys, ordered, calls) ->
            "SELECT id, %s FROM facts WHERE id < 60"
                .formatted(String.join(", ", calls).replace("@", keys + " ORDER BY " + ordered)));
  }

  /** Functions that are only determined under a total order. */
  private static Arbitrary<String> byPosition() {
    Arbitrary<String> framed =
        Combinators.combine(
                Arbitraries.of(
                    "sum(f)",
                    "sum(v)",
                    "first(v, true)",
                    "last(v, true)",
                    "collect_list(v)",
                    "nth_value(v, 3)",
                    "max(s)"),
                frames())
            .as("%s OVER (@, id ROWS %s)"::formatted);
    Arbitrary<String> offset =
        Combinators.combine(
                Arbitraries.of("lag", "lead"),
                Arbitraries.integers().between(-3, 25),
                Arbitraries.of("", "IGNORE NULLS"))
            .as("%s(v, %d, -1) %s OVER (@, id)"::formatted);
    return Arbitraries.oneOf(
        framed, offset, Arbitraries.of("row_number() OVER (@, id)", "ntile(4) OVER (@, id)"));
  }

  private static Arbitrary<String> byValue() {
    Arbitrary<String> framed =
        Combinators.combine(
                Arbitraries.of("sum(v)", "count(*)", "avg(m)", "min(s)", "bit_or(id)"), frames())
            .as("%s OVER (@ RANGE %s)"::formatted);
    Arbitrary<String> ranks =
        Arbitraries.of("rank", "dense_rank", "percent_rank", "cume_dist")
            .map(name -> name + "() OVER (@)");
    return Arbitraries.oneOf(framed, ranks);
  }

  private static Arbitrary<String> frames() {
    Arbitrary<Integer> offset = Arbitraries.of(-99, -99, -20, -4, -1, 0, 0, 1, 3, 20, 99);
    return Combinators.combine(offset, offset)
        .filter((lower, upper) -> lower <= upper && lower < 99 && upper > -99)
        .as((lower, upper) -> "BETWEEN " + bound(lower) + " AND " + bound(upper));
  }

  private static String bound(int offset) {
    String distance = Math.abs(offset) == 99 ? "UNBOUNDED" : String.valueOf(Math.abs(offset));
    return offset == 0 ? "CURRENT ROW" : distance + (offset < 0 ? " PRECEDING" : " FOLLOWING");
  }
}
