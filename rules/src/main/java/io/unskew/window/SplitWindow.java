package io.unskew.window;

import static io.unskew.compat.Scala.list;

import io.unskew.aggregate.MergeGroups;
import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.exec.BlockOrder;
import io.unskew.exec.InnerShuffle;
import io.unskew.split.MapRows;
import io.unskew.split.Marks;
import io.unskew.split.OrderSensitivity;
import io.unskew.split.Ranges;
import io.unskew.split.RowOrder;
import io.unskew.split.ShuffleInput;
import io.unskew.split.Split;
import io.unskew.split.Spread;
import io.unskew.split.Step;
import io.unskew.split.TieOrder;
import io.unskew.stats.KeySampleExec;
import io.unskew.stats.Load;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MonotonicallyIncreasingID;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.RowNumberLike;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;
import org.apache.spark.sql.types.DecimalType;

/**
 * Evaluates a hot window partition in parallel.
 *
 * <pre>
 *   Window <- Sort <- rows   =>   RangeWindow <- Sort <- shuffle by range of the order <- pieces
 * </pre>
 *
 * <p>{@link RangeWindowExec} says why each row gets the value that it gets from plain Spark. A
 * window that follows on the same order reuses the ranges. Aggregates of the whole partition need
 * no order at all: they are computed once and attached.
 */
public final class SplitWindow extends Step {
  /** With the key constant, Spark's sort prefix is useless and every comparison reads both rows. */
  private static final double KEYED_COMPARISON_NANOS = 45;

  private static final double PREFIX_COMPARISON_NANOS = 15;
  private static final double EVALUATE_NANOS = 150;
  private static final double FRAME_ROW_NANOS = 8;
  private static final double RANGE_NANOS = 450;
  private static final double ATTACH_NANOS = 120;
  private static final double SERIAL_CARRY_NANOS = 40;

  private final WindowExec window;
  private final Step child;
  private final List<Expression> keys;

  public SplitWindow(WindowExec window, Step child) {
    super(window, estimate(window, child));
    this.window = window;
    this.child = child;
    this.keys = list(window.partitionSpec());
  }

  /** The columns whose sample gives the bounds of the ranges. */
  public static List<Expression> sampledColumns(WindowExec window) {
    List<Expression> columns = new ArrayList<>(list(window.partitionSpec()));
    columns.addAll(Exprs.keysOf(orderWithinKey(window)));
    return columns;
  }

  /** The window's ORDER BY, then whatever order plain Spark would leave its ties in. */
  private static List<SortOrder> orderWithinKey(WindowExec window) {
    List<SortOrder> order = new ArrayList<>(list(window.orderSpec()));
    List<SortOrder> further = new ArrayList<>(RowOrder.of(window.child()));
    if (window.child() instanceof SortExec sort) {
      further.addAll(RowOrder.of(sort.child()));
    }
    for (SortOrder next : further) {
      if (Exprs.indexOf(list(window.partitionSpec()), next.child()) < 0
          && Exprs.indexOf(Exprs.keysOf(order), next.child()) < 0) {
        order.add(next);
      }
    }
    return order;
  }

  private static boolean needsNoOrder(WindowExec window) {

    return Frames.windowsOf(window).stream()
        .allMatch(
            each ->
                Frames.isWholePartition(each)
                    && each.windowFunction() instanceof AggregateExpression aggregate
                    && canAttach(aggregate.aggregateFunction(), window));
  }

  /**
   * An aggregation merges states, which a user's window function need not support, and checks a
   * wide decimal for overflow at every row, which a window does not.
   */
  private static boolean canAttach(AggregateFunction function, WindowExec window) {
    if (orderWithinKey(window).isEmpty()) {
      boolean addsDecimals =
          (function instanceof Sum || function instanceof Average)
              && function.dataType() instanceof DecimalType;
      return addsDecimals
          ? Carry.isExactInAnyOrder(function)
          : !(function instanceof UserDefinedExpression);
    }
    return (function instanceof Min || function instanceof Max)
        ? OrderSensitivity.repeatsExactly(function)
        : Carry.isExactInAnyOrder(function);
  }

  private static Load estimate(WindowExec window, Step child) {
    Load input = child.load();
    boolean sorts = child.node() instanceof SortExec;
    double comparison =
        !sorts || window.orderSpec().isEmpty()
            ? 0
            : window.partitionSpec().isEmpty() ? PREFIX_COMPARISON_NANOS : KEYED_COMPARISON_NANOS;
    boolean isPresorted = sorts && arrivesSorted(child.node().children().head());
    List<WindowExpression> windows = Frames.windowsOf(window);
    IntToDoubleFunction frames =
        p ->
            FRAME_ROW_NANOS
                * windows.stream().mapToDouble(each -> rowsPerFrame(each, input.rows()[p])).sum();
    double split = needsNoOrder(window) ? ATTACH_NANOS : sorts ? RANGE_NANOS : RANGE_NANOS / 2;
    return input.plus(
        p -> {
          double log2 = isPresorted ? 2 : Math.log1p(input.rows()[p]) / Math.log(2);
          return input.rows()[p] * (comparison * log2 + EVALUATE_NANOS + frames.applyAsDouble(p));
        },
        p -> input.rows()[p] * (split + frames.applyAsDouble(p)));
  }

  /** Spark's sort compares rows that are in order, as events often are, about twice each. */
  private static boolean arrivesSorted(SparkPlan node) {
    return MapRows.inputOf(node)
        .map(SplitWindow::arrivesSorted)
        .orElseGet(
            () ->
                ShuffleInput.of(node)
                    .flatMap(ShuffleInput::sampler)
                    .filter(KeySampleExec::looksSorted)
                    .isPresent());
  }

  /** Spark aggregates a frame anew for every row, unless the frame only grows. */
  private static double rowsPerFrame(WindowExpression window, double rows) {
    if (Frames.startsAtFirstRow(window)
        || (Frames.isRange(window) && !Frames.endsAtLastRow(window))) {
      return 1;
    } else if (Frames.endsAtLastRow(window)) {
      return rows / 2;
    }
    SpecifiedWindowFrame frame = Frames.of(window);
    double width = 1.0 + Frames.rowOffset(frame.upper()) - Frames.rowOffset(frame.lower());
    return Math.min(rows, Math.max(1, width));
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    split.requireOn(Settings.WINDOW);
    requireDeterministic();
    if (Plans.hasExpression(window, PlanExpression.class::isInstance)) {
      throw new Declined(Reason.UNSUPPORTED_FUNCTION, "a subquery in a window");
    }

    if (child.node() instanceof WindowGroupLimitExec) {
      LateGroupLimit.requireHarmless(window);
    }
    if (Marks.isSortedBeforeShuffle(window, sampledColumns(window))
        && (sharesRegion(split)
            || !Frames.windowsOf(window).stream().allMatch(OrderSensitivity::ignoresTies))) {
      throw new Declined(Reason.ORDER_RELIED_ON, "a sort before the window");
    }
    List<Expression> read = new ArrayList<>(list(window.expressions()));
    read.addAll(sampledColumns(window));
    split.repeatability(window.child()).require(read);
    if (child.node() instanceof WindowGroupLimitExec limit) {
      return LateGroupLimit.apply(window, limit, evaluateRanges(split));
    }
    return needsNoOrder(window) && attachingKeepsOrder(split)
        ? attachTotals(split)
        : evaluateRanges(split);
  }

  /** Attaching neither sorts the rows nor aggregates them in their order. */
  private boolean attachingKeepsOrder(Split split) {
    TieOrder ties = split.ties();
    Predicate<Expression> showsOrder =
        function ->
            OrderSensitivity.picksByOrder(function)
                || (ties.repeatsEveryBit() && !OrderSensitivity.repeatsExactly(function));
    return !ties.isKept(child.node())
        || !((ties.isKept(window) && !orderWithinKey(window).isEmpty())
            || Frames.windowsOf(window).stream().map(Frames::function).anyMatch(showsOrder));
  }

  private Spread attachTotals(Split split) {
    // Every piece reads the totals of all keys in its partition.
    int[] deserved = split.piecesFor(load());
    double[] groups = load().onePerKey().rows();
    int[] pieces =
        split.each(
            hot -> {
              int p = split.partition(hot);
              return split.isForced()
                  ? deserved[hot]
                  : (int) Math.min(deserved[hot], 1 + 2 * load().rows()[p] / groups[p]);
            });
    Spread input = child.split(split, pieces);
    child.requireRerunnable(keys);
    if (!input.isWhole()) {
      split.used(Technique.ATTACHED_AGGREGATE, input.counts());
    }
    List<WindowExpression> windows = Frames.windowsOf(window);
    List<AggregateExpression> functions =
        windows.stream().map(each -> (AggregateExpression) each.windowFunction()).toList();
    requirePlain(functions);

    MergeGroups merge =
        new MergeGroups(split, pieces, split.whole(), split.mostGroups(keys.size()));
    Spread attached = merge.attach(input, keys, functions);

    List<Attribute> totals =
        attached.output().subList(input.output().size(), attached.output().size());
    List<NamedExpression> output = new ArrayList<>(input.output());
    for (Expression result : Exprs.plain(list(window.windowExpression()))) {
      UnaryOperator<Expression> useTotal =
          e -> e instanceof WindowExpression each ? totals.get(windows.indexOf(each)) : e;
      output.add((NamedExpression) Exprs.replace(result, useTotal));
    }
    return attached.with(Plans.project(output, attached.plan()));
  }

  private static void requirePlain(List<? extends Expression> functions) {
    for (Expression function : functions) {
      if (function instanceof AggregateExpression aggregate
          && (aggregate.isDistinct() || aggregate.filter().isDefined())) {
        String name = aggregate.aggregateFunction().prettyName();
        throw new Declined(Reason.UNSUPPORTED_FUNCTION, name + " with DISTINCT or FILTER");
      }
    }
  }

  private Spread evaluateRanges(Split split) {
    if (!InnerShuffle.keepsOrder()) {
      throw new Declined(Reason.UNSUPPORTED_SHUFFLE, "the shuffle manager may reorder a block");
    }
    requirePlain(Frames.windowsOf(window).stream().map(WindowExpression::windowFunction).toList());
    FrameNeeds needs = FrameNeeds.of(window);
    int[] pieces = split.piecesFor(load());
    needs.requireSmallTotals(
        split.largestOfHot(load().rows()), Arrays.stream(pieces).max().orElse(1));
    Spread input = child.split(split, pieces);
    boolean isRanged = input.ranges().filter(ranges -> sameKeys(ranges.keys())).isPresent();
    Spread sorted = isRanged ? input : sortRanges(split, input, pieces, needs);

    if (needs.running().stream()
        .anyMatch(function -> Carry.of(function.function()) == Carry.REPLAY)) {
      split.used(Technique.SERIAL_CARRY, sorted.counts());
      split.leftSerial(split.largestOfHot(load().rows()) * SERIAL_CARRY_NANOS);
    }
    split.addedStages(2);
    List<SortOrder> ordering = new ArrayList<>(Exprs.ascending(keys));
    ordering.addAll(orderWithinKey(window));
    SparkPlan evaluated =
        new RangeWindowExec(
            new RangeWindowExec.Spec(window, needs, sorted.ranges().orElseThrow(), ordering),
            sorted.plan());
    return new Spread(evaluated, sorted.counts(), Double.POSITIVE_INFINITY, sorted.ranges());
  }

  private boolean sameKeys(List<Expression> others) {
    return others.size() == keys.size()
        && others.stream().allMatch(other -> Exprs.indexOf(keys, other) >= 0);
  }

  private Spread sortRanges(Split split, Spread input, int[] pieces, FrameNeeds needs) {
    List<SortOrder> order = orderWithinKey(window);
    boolean keepsTies = split.ties().isKept(child.node());
    long rowsPerRange =
        (long) (split.largestOfHot(load().rows()) / Arrays.stream(pieces).max().orElse(1));
    if (keepsTies
        && keys.isEmpty()
        && needs.canSplitTies()
        && order.stream().allMatch(by -> by.child().foldable())) {
      // All rows tie, so consecutive pieces are ranges already.
      split.used(Technique.ORDER_RANGES, input.counts());
      Ranges all = new Ranges(keys, List.of(new Ranges.Chain(0, input.size())), rowsPerRange);
      return new Spread(input.plan(), input.counts(), Double.POSITIVE_INFINITY, Optional.of(all));
    }
    RangeCuts cuts = new RangeCuts(split, window, order, input, pieces, needs.canSplitTies());
    split.used(Technique.ORDER_RANGES, cuts.counts());
    split.leftSerial(split.largestOfHot(load().splitNanos()) * cuts.excessShare());
    // The piece and the place in it, which is where plain Spark would have the row.
    Alias position = Exprs.alias(new MonotonicallyIncreasingID(), "position");
    List<NamedExpression> numbered = new ArrayList<>(input.output());
    numbered.add(position);
    Supplier<Spread> routed =
        (keepsTies ? input.with(Plans.project(numbered, input.plan())) : input)
            .reshuffle(
                split,
                "by range of [" + Exprs.names(order) + "]",
                cuts.counts(),
                BlockOrder.ARRIVAL,
                cuts.router())
            .share(split);
    List<SortOrder> total = new ArrayList<>(order);
    if (keepsTies) {
      total.removeIf(by -> by.child().foldable());
      total.add(Exprs.ascending(position.toAttribute()));
    } else if (showsTies(split)) {
      total.addAll(tieBreakers(split, order));
    }
    List<SortOrder> keyed = new ArrayList<>(Exprs.ascending(keys));
    keyed.addAll(total);
    // In a range the key is constant. Leaving it out lets Spark's prefix and radix sort work.
    List<Spread> parts = new ArrayList<>();
    sortPieces(routed, cuts.rangeCounts(), new int[split.hotCount()], total).ifPresent(parts::add);
    sortPieces(routed, cuts.restCounts(), cuts.rangeCounts(), keyed).ifPresent(parts::add);
    Spread sorted = Spread.concat(parts.get(0).output(), parts);
    Ranges ranges = new Ranges(keys, cuts.chains(), rowsPerRange);
    SparkPlan rows = keepsTies ? Plans.project(input.output(), sorted.plan()) : sorted.plan();
    return new Spread(rows, sorted.counts(), Double.POSITIVE_INFINITY, Optional.of(ranges));
  }

  private static Optional<Spread> sortPieces(
      Supplier<Spread> routed, int[] counts, int[] skipped, List<SortOrder> order) {
    if (Arrays.stream(counts).sum() == 0) {
      return Optional.empty();
    }
    Spread all = routed.get();
    int[] starts = all.starts();
    int[] pieces =
        IntStream.range(0, counts.length)
            .flatMap(
                hot -> IntStream.range(0, counts[hot]).map(i -> starts[hot] + skipped[hot] + i))
            .toArray();
    return Optional.of(new Spread(SortTiesExec.sorted(order, all.pick(pieces)), counts));
  }

  /** Whether a range that is sorted again, after a failure, must leave its ties as before. */
  private boolean showsTies(Split split) {
    return sharesRegion(split)
        || !Frames.windowsOf(window).stream()
            .allMatch(
                each ->
                    OrderSensitivity.ignoresTies(each)
                        || each.windowFunction() instanceof RowNumberLike);
  }

  private boolean sharesRegion(Split split) {
    return Plans.exists(split.region(), node -> node != window && Plans.needsDistribution(node));
  }

  private List<SortOrder> tieBreakers(Split split, List<SortOrder> order) {
    List<SortOrder> total = new ArrayList<>();
    for (Attribute column : split.repeatability(window.child()).stableColumns()) {
      if (RowOrdering.isOrderable(column.dataType())
          && Exprs.indexOf(Exprs.keysOf(order), column) < 0
          && Exprs.indexOf(keys, column) < 0) {
        total.add(Exprs.ascending(column));
      }
    }
    return total;
  }
}
