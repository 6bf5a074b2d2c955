package io.unskew.testing;

import static io.unskew.compat.Scala.list;
import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.UnskewExtensions;
import io.unskew.compat.Plans;
import io.unskew.decision.Decision;
import io.unskew.decision.Technique;
import io.unskew.exec.RowFunction;
import io.unskew.exec.sample.KeySampleExec;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.ToLongFunction;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.types.DataTypes;

/**
 * Compares what a query costs with and without Unskew, at two sizes, by counts and not by time. The
 * decisions are the real ones: nothing is forced.
 */
public final class Growth {
  /** The larger run has this many times the rows, or the operators. */
  public static final int STEP = 3;

  /**
   * How much faster than in plain Spark a count may grow. A square would grow three times faster.
   */
  private static final double TOLERANCE = 1.75;

  private static final LongAdder PAIRS = new LongAdder();
  private static final LongAdder PLANNING_BYTES = new LongAdder();
  private static final SparkSession WATCHED = Sessions.withExtensions(Growth::injectWatched);

  /**
   * One kind of count.
   *
   * @param mostTimesPlain what the work of splitting may multiply it by
   * @param free an amount that is too small to matter
   */
  private record Measure(
      String name, ToLongFunction<Run> count, double mostTimesPlain, long free) {}

  private static final List<Measure> MEASURES =
      List.of(
          new Measure("rows read from shuffles", run -> run.counts.rowsRead(), 6, 10_000),
          new Measure("bytes read from shuffles", run -> run.counts.bytesRead(), 6, 1 << 20),
          new Measure("bytes written to shuffles", run -> run.counts.bytesWritten(), 4, 1 << 20),
          new Measure("pairs compared", Run::pairs, 3, 1_000_000),
          new Measure("peak memory of a task", run -> run.counts.peakMemory(), 2, 16 << 20));

  /** What one execution returned and cost. Planning is the memory that Unskew's rules allocated. */
  public record Run(
      String digest, Counts counts, long pairs, long planning, List<Decision> decisions) {
    List<Set<Technique>> techniques() {
      return decisions.stream().map(made -> made.remedy().techniques()).toList();
    }

    boolean hasSkew() {
      return decisions.stream().anyMatch(made -> made.skew().hotPartitions() > 0);
    }

    public boolean isRewritten() {
      return decisions.stream().anyMatch(Decision::isApplied);
    }
  }

  private static Consumer<KeySampleExec> distortion = sampler -> {};

  private Growth() {}

  /**
   * Fails if Unskew changes the answer or does harm, and returns its larger run.
   *
   * @param query gives the SQL for a size of 1 or {@link #STEP}; a join's condition may start with
   *     {@code pair(a.id, b.id)} to have its pairs counted
   * @param sample what is done to each sample before the planner reads it
   */
  public static Run assertNoHarm(
      IntFunction<String> query, Map<String, String> settings, Consumer<KeySampleExec> sample) {
    List<Run> plain = new ArrayList<>();
    List<Run> ours = new ArrayList<>();
    for (int size : List.of(1, STEP)) {
      plain.add(run(Sessions.plain(), query.apply(size), settings));
      distortion = sample;
      ours.add(run(WATCHED, query.apply(size), settings));
    }
    String about =
        "%s with %s, given %s".formatted(query.apply(STEP), settings, ours.get(1).decisions());
    assertThat(ours.stream().map(Run::digest).toList())
        .as(about)
        .isEqualTo(plain.stream().map(Run::digest).toList());
    for (Measure measure : MEASURES) {
      double[] times = new double[2];
      Arrays.setAll(
          times,
          i ->
              (double) (measure.count().applyAsLong(ours.get(i)) + measure.free())
                  / (measure.count().applyAsLong(plain.get(i)) + measure.free()));
      assertThat(times[1])
          .as("%s over plain Spark's for %s", measure.name(), about)
          .isLessThan(measure.mostTimesPlain());
      // The step from one kind of plan to another is no growth, and is bounded above.
      if (ours.get(0).techniques().equals(ours.get(1).techniques())
          && measure.count().applyAsLong(plain.get(0)) > measure.free()) {
        assertThat(Math.max(1, times[1]) / Math.max(1, times[0]))
            .as("the growth of %s for %s", measure.name(), about)
            .isLessThan(TOLERANCE);
      }
    }
    // Weighing a split takes more than finding no skew.
    if (ours.get(0).isRewritten() == ours.get(1).isRewritten()
        && ours.get(0).hasSkew() == ours.get(1).hasSkew()) {
      assertThat((double) ours.get(1).counts().tasks())
          .as("tasks for %s", about)
          .isLessThan(STEP * TOLERANCE * ours.get(0).counts().tasks());
      assertThat((double) ours.get(1).planning())
          .as("planning for %s", about)
          .isLessThan(STEP * TOLERANCE * ours.get(0).planning());
    }
    return ours.get(1);
  }

  private static Run run(SparkSession session, String sql, Map<String, String> settings) {

    Map<String, String> all =
        new HashMap<>(Map.of("spark.unskew.force", "false", "spark.sql.shuffle.partitions", "16"));
    all.putAll(settings);
    session
        .sessionState()
        .functionRegistry()
        .createOrReplaceTempFunction("pair", Growth::countedPair, "built-in");
    PAIRS.reset();
    PLANNING_BYTES.reset();
    String digest = "SELECT count(*), sum(decimal(shiftright(xxhash64(*), 33))) FROM (" + sql + ")";
    List<Trial> trials = new ArrayList<>();
    Counts counts = Counts.during(() -> trials.add(Trial.run(session, all, digest)));
    assertThat(trials.get(0).failure()).isNull();
    return new Run(
        trials.get(0).rows().toString(),
        counts,
        PAIRS.sum(),
        PLANNING_BYTES.sum(),
        trials.get(0).decisions());
  }

  /** Not a UDF, for which Unskew would take other decisions than for a plain comparison. */
  private static Expression countedPair(scala.collection.Seq<Expression> arguments) {
    return new CountPair().call(DataTypes.BooleanType, list(arguments));
  }

  private static final class CountPair extends RowFunction {
    CountPair() {
      super("pair");
    }

    @Override
    public Object apply(InternalRow arguments) {
      PAIRS.increment();
      return true;
    }
  }

  /** Every visit of a node or an expression allocates, so allocation counts the rules' walks. */
  private static void injectWatched(SparkSessionExtensions extensions) {
    extensions.injectQueryStagePrepRule(
        session -> watching(plan -> PLANNING_BYTES.add(-allocated())));
    extensions.injectQueryStageOptimizerRule(session ->
        watching(plan -> {
          distort(plan);
          PLANNING_BYTES.add(-allocated());
        }));
    new UnskewExtensions().apply(extensions);
    extensions.injectQueryStagePrepRule(
        session -> watching(plan -> PLANNING_BYTES.add(allocated())));
    extensions.injectQueryStageOptimizerRule(
        session -> watching(plan -> PLANNING_BYTES.add(allocated())));
  }

  private static void distort(SparkPlan node) {
    if (node instanceof ShuffleQueryStageExec stage
        && ((SparkPlan) stage.shuffle()).children().head() instanceof KeySampleExec sampler) {
      distortion.accept(sampler);
    }
    Plans.children(node).forEach(Growth::distort);
  }

  private static long allocated() {
    return ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean())
        .getCurrentThreadAllocatedBytes();
  }

  private static Rule<SparkPlan> watching(Consumer<SparkPlan> action) {
    return new Rule<>() {
      @Override
      public SparkPlan apply(SparkPlan plan) {
        action.accept(plan);
        return plan;
      }
    };
  }
}
