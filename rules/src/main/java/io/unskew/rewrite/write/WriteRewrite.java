package io.unskew.rewrite.write;

import static io.unskew.compat.Exprs.concat;

import io.unskew.analysis.PlanTags;
import io.unskew.analysis.ShuffleInput;
import io.unskew.analysis.Writer;
import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.cost.Estimate;
import io.unskew.cost.OperatorCosts;
import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.decision.Technique;
import io.unskew.exec.BlockOrder;
import io.unskew.exec.PiecesExec;
import io.unskew.rewrite.OperatorRewrite;
import io.unskew.rewrite.Pieces;
import io.unskew.rewrite.RewriteContext;
import io.unskew.rewrite.window.RangeSort;
import io.unskew.rewrite.window.SortRewrite;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Gives the hot rows of a last stage to as many writers as the {@link FileBudget} allows, in one of
 * two ways.
 *
 * <ul>
 *   <li>Direct: the tasks that compute the pieces write them. Each makes a file in every folder
 *       that it meets.
 *   <li>Routed: the rows are shuffled by folder, and a large folder by ranges of the write's order.
 *       So a small folder gets one file, and sorted files do not overlap.
 * </ul>
 */
public final class WriteRewrite extends OperatorRewrite {
  /**
   * What is written.
   *
   * @param order of the rows in each task
   * @param isRequested whether the query lays the rows out by a key
   * @param read the shuffle, if nothing but row-wise operators and a sort follow it
   */
  public record Target(
      Writer writer, List<SortOrder> order, boolean isRequested, Optional<HotValueRead> read) {}

  /**
   * One more shuffle of the rows must take off the stage at least half of the work that it adds.
   */
  private static final int WORK_FOR_TIME = 2;

  private final Target target;

  /** The same rows as the child's, from a plain read. */
  private final OperatorRewrite routable;

  /** {@code root} is the sort of the write, if that is left out of the two rewrites. */
  public WriteRewrite(
      SparkPlan root, Target target, OperatorRewrite direct, OperatorRewrite routable) {
    super(root, estimate(root, direct), List.of(direct));
    this.target = target;
    this.routable = routable;
  }

  private static Estimate estimate(SparkPlan root, OperatorRewrite rows) {
    Estimate input = rows.estimate();
    double comparison = root != rows.node() ? SortRewrite.nanosPerComparison((SortExec) root) : 0;
    IntToDoubleFunction write = p -> writeNanos(input, p);
    return (comparison == 0 ? input : SortRewrite.estimate(input, comparison)).plus(write, write);
  }

  private static double writeNanos(Estimate rows, int partition) {
    return rows.rows()[partition] * OperatorCosts.WRITE
        + rows.bytes()[partition] * OperatorCosts.WRITE_BYTE;
  }

  @Override
  protected Optional<Refusal> check(RewriteContext context) {
    if (!target.isRequested()) {
      return Optional.empty();
    }
    return Refusal.first(
        context.checkOn(Settings.WRITE),
        target.writer().keepsLayout().map(why -> new Refusal(Reason.ONE_FILE_A_VALUE, why)),
        Refusal.when(estimate().partitions() == 1, Reason.ONE_FILE_A_VALUE, "a single partition"));
  }

  @Override
  public List<Pieces> candidates(RewriteContext context) {
    List<Expression> folders = folders(context);
    boolean isFolderAKey =
        !folders.isEmpty()
            && target.read().filter(read -> read.followsKeys(child().node(), folders)).isPresent();
    FileBudget budget = new FileBudget(context, child(), folders, isFolderAKey);
    int[] wanted = context.piecesFor(estimate());
    // Spark itself divides a rebalance, with no regard for the order of its files.
    boolean isRebalance = context.inputs().stream().allMatch(ShuffleInput::isRebalance);
    boolean needsRouting =
        target.isRequested()
            && !isRebalance
            && !(child() instanceof OrderByRewrite)
            && ((Writer.sortsWithinFolders(target.order(), folders) && isSortedByQuery())
                || (target.read().isEmpty() && !folders.isEmpty()));
    List<Pieces> candidates = new ArrayList<>();
    if (!needsRouting) {
      candidates.add(
          target.read().isPresent()
              ? hotValues(context, budget, wanted, isFolderAKey)
              : direct(context, budget, wanted));
    }
    if (needsRouting || !(isRebalance || isFolderAKey || child() instanceof OrderByRewrite)) {
      candidates.add(routed(context, budget, wanted, folders));
    }
    Optional<Refusal> overdrawn =
        Refusal.when(budget.isOverdrawn(), Reason.NOT_WORTHWHILE, "the files would be small");
    return candidates.stream().map(candidate -> candidate.unless(overdrawn)).toList();
  }

  private boolean isSortedByQuery() {
    return PlanTags.SORTED.isOn(node());
  }

  @Override
  public Pieces build(RewriteContext context, int[] wanted) {
    return candidates(context).get(0);
  }

  private List<Expression> folders(RewriteContext context) {
    ShuffleInput input = context.inputs().get(0);
    return target.writer().foldersFollowLayout()
            && target.isRequested()
            && !input.isRanged()
            && input.keys().stream()
                .allMatch(
                    key -> key instanceof Attribute column && node().outputSet().contains(column))
        ? input.keys()
        : target.writer().folders();
  }

  private Pieces hotValues(
      RewriteContext context, FileBudget budget, int[] wanted, boolean isFolderAKey) {
    HotValueRead read = target.read().orElseThrow();
    int[] tasks =
        context.each(hot ->
            isFolderAKey
                ? budget.tasks(
                    hot, Math.max(1, read.hotIn(context.partition(hot)).size()), wanted[hot])
                : Math.max(
                    1,
                    budget.tasks(hot, budget.folders(hot), wanted[hot] + HotValueRead.OTHER_PIECES)
                        - HotValueRead.OTHER_PIECES));
    Pieces rows = child().build(context, tasks);
    Pieces sorted =
        child() instanceof OrderByRewrite
            ? rows
            : read.sorted(context, rows, child().node(), target.order());
    return limited(context, sorted, wanted, tasks, estimate().piecewiseNanos());
  }

  private Pieces direct(RewriteContext context, FileBudget budget, int[] wanted) {
    int[] tasks = context.each(hot -> budget.tasks(hot, budget.folders(hot), wanted[hot]));
    // A join keeps its hash table until the task ends, so it is built with few pieces in the first
    // place.
    boolean joins = node().exists(Plans::isShuffledJoin);
    RewriteContext planned = joins ? context.limitedTo(tasks) : context;
    Pieces pieces = child().build(planned, planned.piecesFor(estimate()));
    int[] most = context.each(hot -> budget.tasks(hot, budget.folders(hot), pieces.counts()[hot]));
    double inLastStage = joins || pieces.footprint().stages() == 0 ? 1 : 0.5;
    double[] nanos =
        Estimate.each(
            estimate().partitions(),
            p ->
                estimate().piecewiseNanos()[p]
                    - (1 - inLastStage) * child().estimate().piecewiseNanos()[p]);
    Pieces written = pieces.chained(most);
    return limited(
        context,
        written,
        wanted,
        context.each(hot -> Math.min(tasks[hot], written.counts()[hot])),
        nanos);
  }

  private Pieces routed(
      RewriteContext context, FileBudget budget, int[] wanted, List<Expression> folders) {
    int[] tasks = context.each(hot -> budget.tasksByFolder(hot, wanted[hot]));
    Pieces rows =
        routable.build(
            context, context.piecesFor(routable.estimate().plusPerRow(0, OperatorCosts.RESHUFFLE)));
    List<SortOrder> order =
        target.order().stream().filter(by -> Exprs.indexOf(folders, by.child()) < 0).toList();
    double[] nanos =
        Estimate.each(
            estimate().partitions(),
            p -> writeNanos(estimate(), p) + estimate().rows()[p] * OperatorCosts.RANGE_SORT);
    Pieces routed;
    if (folders.isEmpty() && order.stream().allMatch(by -> by.child().foldable())) {
      int[] fewer = context.each(hot -> Math.min(tasks[hot], rows.counts()[hot]));
      int[] destinations = rows.inRuns(fewer);
      routed =
          rows.reshuffle(
              "to the writers", fewer, BlockOrder.MAP_TASK, piece -> row -> destinations[piece]);
    } else {
      boolean mayChange = context.repeatability(routable.node()).mayChange(concat(folders, order));
      Pieces sorted =
          new RangeSort(
                  context, routable, folders, order, target.order(), true, true, true, mayChange)
              .apply(rows, tasks, context.largestOfHot(nanos));
      routed =
          sorted
              .with(PiecesExec.sortedBy(target.order(), sorted.plan()))
              .unless(SortRewrite.checkRanges(context, target.order()));
    }
    double moved =
        context.largestOfHot(
            Estimate.each(
                estimate().partitions(),
                p ->
                    estimate().rows()[p] * OperatorCosts.RESHUFFLE
                        + estimate().bytes()[p] * OperatorCosts.RESHUFFLE_BYTE));
    return limited(context, routed, wanted, tasks, nanos)
        .costing(0, moved / Math.min(context.model().slots(), WORK_FOR_TIME));
  }

  /** Charges for the work that fewer tasks than were wanted must share. */
  private static Pieces limited(
      RewriteContext context, Pieces rows, int[] wanted, int[] tasks, double[] nanos) {
    double serial =
        IntStream.range(0, tasks.length)
            .mapToDouble(
                hot -> nanos[context.partition(hot)] * (1.0 / tasks[hot] - 1.0 / wanted[hot]))
            .max()
            .orElse(0);
    return serial <= 0 || rows.footprint().techniques().isEmpty()
        ? rows
        : rows.dividedBy(Technique.SIZED_FILES, tasks).costing(0, serial);
  }
}
