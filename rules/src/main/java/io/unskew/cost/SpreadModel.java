package io.unskew.cost;

import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Decides which of Spark's tasks hand their costly work to others, and whether that pays. */
public final class SpreadModel {
  private static final int MAX_PIECES = 256;

  /** Rows differ in cost, which a few more pieces than slots even out on a small machine. */
  private static final int MIN_PIECES = 8;

  /** Tasks of one size are too few if they fill no more than this share of the slots. */
  private static final double FEW_TASKS = 1.0 / 8;

  /** Two more shuffles must save more than a split does. */
  private static final double MIN_SAVED_NANOS = 300e6;

  private static final double MIN_SAVED_SHARE = 0.3;

  /**
   * The nanoseconds of one task.
   *
   * @param source before the costly work
   * @param spread to shuffle its input
   * @param rejoin to shuffle its result
   */
  public record Task(double source, double costly, double spread, double rejoin) {
    double whole() {
      return source + costly;
    }
  }

  private final List<Task> tasks;
  private final int slots;
  private final int sparksSlots;
  private final int[] pieces;

  /**
   * {@code coalescedTo} is the number of tasks that Spark runs all of these in, if there is one.
   */
  public SpreadModel(List<Task> tasks, int slots, OptionalInt coalescedTo, int forcedSplits) {
    this.tasks = tasks;
    this.slots = slots;
    this.sparksSlots = Math.min(slots, coalescedTo.orElse(slots));
    double[] costly = tasks.stream().mapToDouble(Task::costly).toArray();
    double total = Arrays.stream(costly).sum();
    double longest = Arrays.stream(costly).max().orElse(0);
    double usual = tasks.size() <= Math.max(1, FEW_TASKS * slots) ? 0 : CostModel.median(costly);
    double limit = Math.max(CostModel.SKEW_FACTOR * usual, 1.5 * total / slots);
    double piece =
        Math.max(
            CostModel.MIN_PIECE_NANOS,
            Arrays.stream(costly).filter(nanos -> nanos > limit).sum()
                / Math.min(MAX_PIECES, Math.max(MIN_PIECES, slots)));
    int least = coalescedTo.isPresent() && sparksSlots < tasks.size() ? 1 : 0;
    this.pieces =
        Arrays.stream(costly)
            .mapToInt(nanos -> {
              int wanted =
                  forcedSplits > 0
                      ? (nanos > 0 && nanos == longest ? forcedSplits : 0)
                      : (nanos > limit ? (int) Math.round(nanos / piece) : 0);
              return wanted > 1 ? wanted : least;
            })
            .toArray();
  }

  /** For each task: 0 if it stays as it is, 1 if it only runs earlier, or else its pieces. */
  public int[] pieces() {
    return pieces.clone();
  }

  public double savedNanos() {
    double before =
        longest(i -> pieces[i] > 1 ? tasks.get(i).source() + tasks.get(i).spread() : 0, slots);
    double inPieces =
        Math.max(
            IntStream.range(0, pieces.length)
                .mapToDouble(i -> pieces[i] == 0 ? 0 : inPieces(i) / pieces[i])
                .max()
                .orElse(0),
            IntStream.range(0, pieces.length).mapToDouble(this::inPieces).sum() / slots);
    double after =
        longest(
            i -> pieces[i] == 0 ? tasks.get(i).whole() : tasks.get(i).rejoin() / 2, sparksSlots);
    return stockNanos() - before - inPieces - after - 3 * CostModel.STAGE_NANOS;
  }

  private double inPieces(int i) {
    Task task = tasks.get(i);
    return pieces[i] == 0
        ? 0
        : task.costly() + task.rejoin() / 2 + (pieces[i] == 1 ? task.source() : 0);
  }

  /** The saving must also be twice the work that the shuffles add. */
  public boolean isWorthwhile() {
    double added =
        IntStream.range(0, pieces.length)
            .filter(i -> pieces[i] > 0)
            .mapToDouble(i -> tasks.get(i).rejoin() + (pieces[i] > 1 ? tasks.get(i).spread() : 0))
            .sum();
    return savedNanos()
        > Math.max(
            MIN_SAVED_NANOS,
            Math.max(MIN_SAVED_SHARE * stockNanos(), 2 * added / sparksSlotsInUse()));
  }

  private long sparksSlotsInUse() {
    return Math.max(
        1, Math.min(sparksSlots, Arrays.stream(pieces).filter(count -> count > 0).count()));
  }

  private double stockNanos() {
    return longest(i -> tasks.get(i).whole(), sparksSlots);
  }

  /** The time of a stage of such tasks. */
  private double longest(IntToDoubleFunction nanos, int onSlots) {
    DoubleSummaryStatistics all =
        IntStream.range(0, tasks.size()).mapToDouble(nanos).summaryStatistics();
    return Math.max(all.getMax(), all.getSum() / onSlots);
  }
}
