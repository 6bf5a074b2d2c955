package io.unskew.plan;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Plans;
import io.unskew.decision.CostModel;
import io.unskew.decision.Decision;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.exec.PieceRDD;
import io.unskew.exec.UnskewExec;
import io.unskew.join.HashColdJoins;
import io.unskew.split.ShuffleInput;
import io.unskew.split.Split;
import io.unskew.split.Spread;
import io.unskew.stats.Load;
import io.unskew.window.SortColdWindows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.internal.SQLConf;

/** The tasks that Spark planned for a region, and the cold branch that is made of them. */
final class StockTasks {
  /** The partitions that one task reads, and how it reads them from each input. */
  private record Task(int start, int end, List<ShufflePartitionSpec> specs) {}

  private final Region region;
  private final List<Task> tasks = new ArrayList<>();

  StockTasks(Region region) {
    this.region = region;
    List<List<ShufflePartitionSpec>> specs =
        region.inputs().stream().map(StockTasks::specsOf).toList();
    for (int i = 0; i < specs.get(0).size(); i++) {
      List<ShufflePartitionSpec> ofTask = new ArrayList<>();
      for (List<ShufflePartitionSpec> ofInput : specs) {
        if (ofInput.size() != specs.get(0).size()
            || startOf(ofInput.get(i)) != startOf(specs.get(0).get(i))) {
          throw new Declined(Reason.UNSUPPORTED_OPERATOR, "inputs that are read differently");
        }
        ofTask.add(ofInput.get(i));
      }
      int start = startOf(ofTask.get(0));
      int end =
          ofTask.get(0) instanceof CoalescedPartitionSpec many ? many.endReducerIndex() : start + 1;
      tasks.add(new Task(start, end, ofTask));
    }
  }

  private static List<ShufflePartitionSpec> specsOf(ShuffleInput input) {
    return input.read() instanceof AQEShuffleReadExec read
        ? list(read.partitionSpecs())
        : IntStream.range(0, input.partitions()).mapToObj(p -> spec(input, p, p + 1)).toList();
  }

  private static int startOf(ShufflePartitionSpec spec) {
    return spec instanceof PartialReducerPartitionSpec part
        ? part.reducerIndex()
        : ((CoalescedPartitionSpec) spec).startReducerIndex();
  }

  private static ShufflePartitionSpec spec(ShuffleInput input, int start, int end) {
    return Plans.reducers(
        start, end, IntStream.range(start, end).mapToLong(input::blockBytes).sum());
  }

  /** For each partition, the tasks that share it: more than one if Spark split it itself. */
  static int[] perPartition(Region region) {
    int[] counts = new int[region.partitions()];
    if (region.inputs().get(0).read() instanceof AQEShuffleReadExec read) {
      list(read.partitionSpecs()).forEach(spec -> counts[startOf(spec)]++);
    }
    return Arrays.stream(counts).map(count -> Math.max(1, count)).toArray();
  }

  /** Spark's own plan for the cold partitions, and the hot pieces for the rest. */
  UnskewExec replaceHot(
      Split split, Load load, Spread hot, List<SortOrder> ordering, Decision decision) {
    CostModel model = split.model();
    List<Task> recut = new ArrayList<>();
    double taskNanos =
        (boolean) region.root().conf().getConf(SQLConf.COALESCE_PARTITIONS_PARALLELISM_FIRST())
            ? model.coldTaskNanos(mapTasks())
            : Double.POSITIVE_INFINITY;
    tasks.forEach(task -> recut(task, model, load, taskNanos, recut));

    // The cold tasks are the longer ones, so they start first.
    List<PieceRDD.Source> order = new ArrayList<>();
    for (int i = 0; i < recut.size(); i++) {
      if (!model.isHot(recut.get(i).start())) {
        order.add(new PieceRDD.Source(0, i));
      }
    }
    IntStream.range(0, hot.size()).forEach(piece -> order.add(new PieceRDD.Source(1, piece)));
    SparkPlan cold = recut.size() == tasks.size() ? region.root() : reading(recut, region.root());
    cold = SortColdWindows.apply(cold);
    if (ordering.isEmpty()) {
      List<Task> coldTasks = recut.stream().filter(task -> !model.isHot(task.start())).toList();
      cold = new HashColdJoins(split, node -> largestBytes(node, coldTasks)).apply(cold);
    }
    return new UnskewExec(region.root(), List.of(cold, hot.plan()), order, ordering, decision);
  }

  /**
   * Takes hot partitions out of a coalesced task. Spark sized its tasks counting the hot bytes, so
   * the rest is also cut smaller where that puts idle slots to work.
   */
  private void recut(Task task, CostModel model, Load load, double taskNanos, List<Task> result) {
    double cold =
        IntStream.range(task.start(), task.end())
            .filter(p -> !model.isHot(p))
            .mapToDouble(p -> load.stockNanos()[p])
            .sum();
    double share = cold / Math.max(1, Math.round(cold / taskNanos));
    int start = task.start();
    double nanos = 0;
    for (int p = task.start(); p < task.end() - 1; p++) {
      nanos += load.stockNanos()[p];
      if (model.isHot(p) || model.isHot(p + 1) || nanos + load.stockNanos()[p + 1] / 2 > share) {
        result.add(task(start, p + 1));
        start = p + 1;
        nanos = 0;
      }
    }
    result.add(start == task.start() ? task : task(start, task.end()));
  }

  private int mapTasks() {
    return region.inputs().stream().mapToInt(input -> input.stage().shuffle().numMappers()).sum();
  }

  private static double largestBytes(SparkPlan node, List<Task> tasks) {
    return ShuffleInput.of(node)
        .filter(ShuffleInput::hasMeasuredBlocks)
        .map(input -> input.load().bytes())
        .flatMap(
            bytes ->
                tasks.stream()
                    .map(task -> Arrays.stream(bytes, task.start(), task.end()).sum())
                    .max(Double::compare))
        .orElse(Double.POSITIVE_INFINITY);
  }

  private Task task(int start, int end) {
    return new Task(
        start, end, region.inputs().stream().map(input -> spec(input, start, end)).toList());
  }

  private SparkPlan reading(List<Task> recut, SparkPlan node) {
    for (int i = 0; i < region.inputs().size(); i++) {
      int input = i;
      if (region.inputs().get(i).read() == node) {
        List<ShufflePartitionSpec> specs =
            recut.stream().map(task -> task.specs().get(input)).toList();
        return new AQEShuffleReadExec(region.inputs().get(i).stage(), seq(specs));
      }
    }
    return node.mapChildren(child -> reading(recut, child));
  }
}
