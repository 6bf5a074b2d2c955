package io.unskew.differential;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.testing.Effort;
import io.unskew.testing.Sessions;
import io.unskew.testing.Tally;
import io.unskew.testing.Trial;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import net.jqwik.api.AfterFailureMode;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;
import net.jqwik.api.lifecycle.AddLifecycleHook;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.AroundPropertyHook;
import net.jqwik.api.lifecycle.PropertyExecutionResult;
import net.jqwik.api.lifecycle.PropertyExecutor;
import net.jqwik.api.lifecycle.PropertyLifecycleContext;

/** Random queries against plain Spark. A failure is shrunk, and then becomes a test of its own. */
@Tag("spark-4")
class RandomQueryTest {
  private static final Tally TALLY = new Tally("random queries");
  private static final Set<RandomQueries.Key> CREATED = EnumSet.noneOf(RandomQueries.Key.class);

  /** Takes the number of queries and their seed from system properties. */
  static final class Sized implements AroundPropertyHook {
    @Override
    public PropertyExecutionResult aroundProperty(
        PropertyLifecycleContext context, PropertyExecutor property) throws Throwable {
      context
          .attributes()
          .setTries(Integer.getInteger("unskew.proof.queries", Effort.pick(15, 300, 10_000)));
      context.attributes().setSeed(System.getProperty("unskew.proof.seed", "1").strip());
      return property.execute();
    }
  }

  @Property(edgeCases = EdgeCasesMode.NONE, afterFailure = AfterFailureMode.RANDOM_SEED)
  @AddLifecycleHook(Sized.class)
  void givesSparksAnswer(@ForAll("queries") RandomQueries.Query query) {
    RandomQueries.Key key = query.key();
    if (CREATED.add(key)) {
      Sessions.inBoth(
          s -> s.sql(key.rows()).localCheckpoint().createOrReplaceTempView(key.table()));
    }
    Map<String, String> settings = new HashMap<>(query.settings());
    // Compiling is most of the cost of a tiny query, so most runs do without. But plain Spark's
    // interpreter does not copy a collated string into an aggregate's buffer, and returns garbage.
    boolean compiles =
        Boolean.parseBoolean(settings.get("spark.sql.codegen.wholeStage"))
            || key == RandomQueries.Key.COLLATED;
    settings.put("spark.sql.codegen.factoryMode", compiles ? "FALLBACK" : "NO_CODEGEN");
    // Spark would describe the plan to its UI after every stage.
    settings.put("spark.sql.ui.explainMode", "simple");
    Trial trial = Trial.run(Sessions.unskew(), settings, query.sql());
    assertThat(trial.wasRejected()).as("%s for %s", trial.failure(), query).isFalse();
    if (TALLY.addQuery(trial.decisions()) || trial.hasFailed()) {
      Trial plain = Trial.run(Sessions.plain(), settings, query.sql());
      if (plain.hasFailed() && !trial.hasFailed()) {
        // Once in thousands of queries, plain Spark raises an ANSI error though ANSI is off.
        TALLY.add("plain Spark asked twice");
        plain = Trial.run(Sessions.plain(), settings, query.sql());
      }
      trial
          .differenceFrom(plain)
          .ifPresent(difference -> {
            throw new AssertionError(query + "\n" + difference, trial.failure());
          });
      TALLY.add(
          trial.hasFailed() ? "same error" : trial.rows().isEmpty() ? "no rows" : "same rows");
    }
  }

  @Provide
  Arbitrary<RandomQueries.Query> queries() {
    return RandomQueries.queries();
  }

  @AfterContainer
  static void mostQueriesWereRewritten() {
    TALLY.print();
    assertThat(TALLY.of("same rows")).isGreaterThan(TALLY.of("queries") / 2);
  }
}
