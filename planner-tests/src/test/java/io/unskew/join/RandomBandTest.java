package io.unskew.join;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.compat.Exprs;
import io.unskew.decision.Decision;
import io.unskew.testing.Sessions;
import io.unskew.testing.Trial;
import io.unskew.testing.Tries;
import io.unskew.testing.Unsplit;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AddLifecycleHook;

/**
 * Random conditions with bounds in them, against the rows, the order and the errors of plain Spark.
 */
class RandomBandTest {
  @Property(seed = "20270108", shrinking = ShrinkingMode.OFF)
  @AddLifecycleHook(Tries.class)
  void givesSparksRowsInSparksOrder(@ForAll("queries") String sql, @ForAll boolean isAnsi) {
    Map<String, String> settings = Map.of("spark.sql.ansi.enabled", String.valueOf(isAnsi));
    Trial expected = Trial.run(Sessions.plain(), settings, sql);
    Trial actual = Trial.run(Unsplit.SESSION, settings, sql);
    assertThat(expected.wasRejected()).isFalse();
    assertThat(actual.error()).isEqualTo(expected.error());
    assertThat(actual.rows()).isEqualTo(expected.rows());
    assertThat(actual.decisions()).anyMatch(Decision::isApplied);
  }

  @Provide
  Arbitrary<String> queries() {
    Arbitrary<String> rest =
        Arbitraries.oneOf(
            bounds(),
            Arbitraries.of("a.id <> b.id", "(a.id + b.id) % 3 = 0", "9 / (a.v - b.t - 60) < 0"));
    Arbitrary<String> join = Arbitraries.of("INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI");
    return Combinators.combine(
            Arbitraries.of("", "/*+ BROADCAST(b) */"),
            join,
            Arbitraries.of("a.k = b.k", "a.s = b.s", "a.k <=> b.k", "true"),
            bounds(),
            rest.list().ofMaxSize(2))
        .as((hint, type, keys, first, others) ->
            "SELECT %s * FROM facts a %s JOIN facts b ON %s AND %s"
                .formatted(
                    hint, type, keys, String.join(" AND ", Exprs.concat(List.of(first), others))));
  }

  private static Arbitrary<String> bounds() {
    Arbitrary<String> column = Arbitraries.of("v", "t", "d", "m", "f");
    Arbitrary<String> shape =
        Arbitraries.of(
            "b.%1$s BETWEEN a.%1$s - %2$d AND a.%1$s + 1",
            "a.%1$s > b.%1$s + %2$d",
            "b.%1$s >= a.%1$s AND b.%1$s < a.%1$s + %2$d + 1",
            "abs(b.%1$s - a.%1$s) <= %2$d",
            "a.%1$s - b.%1$s BETWEEN -1 AND %2$d",
            "(b.%1$s IS NULL OR b.%1$s <= a.%1$s - %2$d)");
    return Combinators.combine(shape, column, Arbitraries.of(0, 1, 3, 20))
        .as((text, name, width) -> text.formatted(name, width));
  }
}
