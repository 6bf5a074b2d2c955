package io.unskew.planner;

import io.unskew.analysis.DownstreamNeeds;
import io.unskew.analysis.DownstreamNeeds.Need;
import io.unskew.analysis.FunctionTraits;
import io.unskew.analysis.RowOrder;
import io.unskew.analysis.ShuffleInput;
import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.cost.Estimate;
import io.unskew.cost.FunctionCosts;
import io.unskew.cost.OperatorCosts;
import io.unskew.cost.UserCode;
import io.unskew.decision.Decision;
import io.unskew.decision.Technique;
import io.unskew.exec.GatherExec;
import io.unskew.exec.KeyedReadExec;
import io.unskew.exec.PieceRDD;
import io.unskew.exec.Ranges;
import io.unskew.exec.UnskewExec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;

/**
 * Gives a costly function more tasks than Spark has coalesced its few bytes into, with no shuffle.
 * No key is divided. A function of whole groups also gets heavy groups that share a partition
 * apart.
 */
final class FinerTasks {
  private static final double MIN_TASK_NANOS = 50e6;
  private static final double MIN_SAVED_NANOS = 150e6;
  private static final int TASKS_PER_SLOT = 2;

  /** {@code of} is the index of the task of Spark's that it is a part of. */
  private record Part(int of, KeyedReadExec.Task read, double nanos) {}

  private final Region region;
  private final SparkPlan root;
  private final boolean takesGroups;
  private final List<ColdBranch.Task> sparksTasks;

  /** For each partition, the time of each sampled group, by its hash. */
  private final Map<Integer, Map<Integer, Double>> groups = new HashMap<>();

  private final double[] nanos;
  private final int slots;
  private final boolean isForced;

  private FinerTasks(Region region) {
    this.region = region;
    this.root = region.root();
    this.takesGroups = root.exists(node -> UserCode.takesGroups(node) && UserCode.isCalledBy(node));
    this.sparksTasks = new ColdBranch(region).tasks;
    this.slots = region.slots();
    this.isForced = Settings.of(root.conf()).forcedSplits() > 0;
    this.nanos = takesGroups ? estimateGroups() : region.rewrite().estimate().stockNanos();
  }

  /** Empty if Spark's tasks are as good, or must stay. */
  static Optional<Outcome> plan(SparkPlan node, DownstreamNeeds needs, Consumer<Decision> onRun) {
    if (Plans.returnsObjects(node)
        || !treatsKeysApart(node)
        || !node.exists(FunctionCosts::isCostly)) {
      return Optional.empty();
    }
    Region region = Region.of(node);
    boolean isLegal =
        region.isMeasurable()
            && !region.isRanged()
            && region.readsOnlyItsInputs()
            && Arrays.stream(ColdBranch.perPartition(region)).allMatch(tasks -> tasks == 1)
            && Stream.of(Need.SAME_ORDER, Need.POSITIONS, Need.USER_CODE, Need.TIE_ORDER)
                .noneMatch(needs::has)
            && !needs.limit().stopsEarly()
            && needs.check(node).isEmpty()
            && needs.checkConfined(node).isEmpty();
    return isLegal ? new FinerTasks(region).plan(needs, onRun) : Optional.empty();
  }

  /** Whether a key's result is the same whichever keys share its task. */
  private static boolean treatsKeysApart(SparkPlan node) {
    if (node instanceof QueryStageExec || node instanceof AQEShuffleReadExec) {
      return true;
    }
    boolean isKnown =
        UserCode.takesGroups(node)
            || Plans.isShuffledJoin(node)
            || node instanceof SortExec
            || node instanceof WindowExec
            || node instanceof WindowGroupLimitExec
            || (node instanceof HashAggregateExec aggregate
                && (Plans.needsDistribution(node)
                    || Aggregates.functions(aggregate).stream()
                        .allMatch(function -> FunctionTraits.of(function).repeatsExactly())))
            // What an explosion makes of a row is not known here.
            || (CostlyRun.inputOf(node).isPresent() && !(node instanceof GenerateExec));
    return isKnown
        && !Plans.seesPositions(node)
        && Plans.children(node).stream().allMatch(FinerTasks::treatsKeysApart);
  }

  private double[] estimateGroups() {
    double[] rows = new double[region.partitions()];
    for (ShuffleInput input : region.inputs()) {
      Arrays.setAll(rows, p -> rows[p] + input.estimate().rows()[p]);
      input
          .keyCounts()
          .forEach((hash, count) ->
              groups
                  .computeIfAbsent(input.estimate().partitionOf(hash), p -> new HashMap<>())
                  .merge(hash, count.rows() * OperatorCosts.COSTLY, Double::sum));
    }
    groups
        .values()
        .forEach(ofPartition ->
            ofPartition.replaceAll((hash, forRows) -> forRows + OperatorCosts.FUNCTION_OF_A_GROUP));
    return Estimate.each(
        rows.length,
        p ->
            rows[p] == 0
                ? 0
                : rows[p] * OperatorCosts.COSTLY
                    + OperatorCosts.FUNCTION_OF_A_GROUP
                        * Math.max(1, groups.getOrDefault(p, Map.of()).size()));
  }

  private Optional<Outcome> plan(DownstreamNeeds needs, Consumer<Decision> onRun) {
    boolean isRestored =
        needs.has(Need.SAME_PARTITIONS)
            || needs.writer().isPresent()
            || needs.wantOrderOf(root)
            || needs.sharedTasks().isPresent();
    double total = Arrays.stream(nanos).sum();
    double target = isForced ? 0 : Math.max(MIN_TASK_NANOS, total / (TASKS_PER_SLOT * slots));
    List<Part> parts = new ArrayList<>();
    for (int task = 0; task < sparksTasks.size(); task++) {
      cut(task, target, parts);
    }
    double before =
        Math.max(
            total / slots,
            sparksTasks.stream()
                .mapToDouble(task -> Arrays.stream(nanos, task.start(), task.end()).sum())
                .max()
                .orElse(0));
    double saved =
        before - Math.max(total / slots, parts.stream().mapToDouble(Part::nanos).max().orElse(0));
    // A function of single rows has its layout restored by a spread, which keeps their order too.
    if (parts.size() == sparksTasks.size()
        || (isRestored && !takesGroups)
        || !(isForced || saved > Math.max(MIN_SAVED_NANOS, before / (takesGroups ? 10 : 2)))) {
      return Optional.empty();
    }
    Set<Technique> techniques = EnumSet.of(Technique.FINER_TASKS);
    if (parts.stream().anyMatch(part -> part.read().takesHashes())) {
      techniques.add(Technique.GROUPS_APART);
    }
    if (isRestored) {
      techniques.add(Technique.RESTORED_LAYOUT);
    }
    return Optional.of(
        Outcome.of(
            SkewFindings.subject(root, region.keyNames()),
            SkewFindings.skew(region, p -> nanos[p] > target),
            techniques,
            parts.size(),
            saved,
            root,
            decision -> build(parts, isRestored, decision, onRun)));
  }

  private void cut(int task, double target, List<Part> parts) {
    int start = sparksTasks.get(task).start();
    int end = sparksTasks.get(task).end();
    double filled = 0;
    Set<Integer> apart = Set.of();
    for (int p = start; p < end; p++) {
      if (filled > 0
          && nanos[p] > 0
          && (filled + nanos[p] / 2 > target || nanos[p] > target || !apart.isEmpty())) {
        parts.add(new Part(task, new KeyedReadExec.Task(start, p, apart, false), filled));
        start = p;
        filled = 0;
        apart = Set.of();
      }
      filled += nanos[p];
      for (Map.Entry<Integer, Double> group : heavyGroups(p, target)) {
        parts.add(
            new Part(
                task,
                new KeyedReadExec.Task(p, p + 1, Set.of(group.getKey()), true),
                group.getValue()));
        apart =
            Stream.concat(apart.stream(), Stream.of(group.getKey())).collect(Collectors.toSet());
        filled -= group.getValue();
      }
    }
    parts.add(new Part(task, new KeyedReadExec.Task(start, end, apart, false), filled));
  }

  /** The groups that leave a partition. Its lightest stays, with any that the sample has missed. */
  private List<Map.Entry<Integer, Double>> heavyGroups(int partition, double target) {
    Map<Integer, Double> sampled = groups.getOrDefault(partition, Map.of());
    return sampled.entrySet().stream()
        .sorted(Map.Entry.comparingByValue())
        .skip(1)
        .filter(group -> group.getValue() > target)
        .toList();
  }

  private SparkPlan build(
      List<Part> parts, boolean isRestored, Decision decision, Consumer<Decision> onRun) {
    List<Part> heaviestFirst =
        parts.stream()
            .sorted(Comparator.comparingDouble(part -> takesGroups ? -part.nanos() : 0))
            .toList();
    List<KeyedReadExec.Task> reads =
        (isRestored ? parts : heaviestFirst).stream().map(Part::read).toList();
    SparkPlan plan = region.reading(input -> new KeyedReadExec(reads, input.keys(), input.stage()));
    if (isRestored) {
      List<Integer> owners = parts.stream().map(Part::of).toList();
      List<List<Ranges.Chain>> runs =
          IntStream.range(0, sparksTasks.size())
              .mapToObj(task ->
                  List.of(new Ranges.Chain(owners.indexOf(task), owners.lastIndexOf(task) + 1)))
              .toList();
      plan = Plans.stablySorted(RowOrder.of(root), new GatherExec(runs, List.of(), plan));
    }
    List<PieceRDD.Source> tasks =
        IntStream.range(0, isRestored ? sparksTasks.size() : parts.size())
            .mapToObj(task -> new PieceRDD.Source(0, task))
            .toList();
    return new UnskewExec(
        new UnskewExec.Spec(
            root,
            tasks,
            isRestored ? RowOrder.of(root) : List.of(),
            isRestored,
            false,
            decision,
            () -> onRun.accept(decision)),
        List.of(plan));
  }
}
