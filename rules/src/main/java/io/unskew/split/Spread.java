package io.unskew.split;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.exec.BlockOrder;
import io.unskew.exec.PickPiecesExec;
import io.unskew.exec.PieceRDD;
import io.unskew.exec.ReshuffleExec;
import io.unskew.exec.Router;
import io.unskew.exec.SharedExec;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataTypes;

/**
 * The rows of the hot partitions, spread over pieces. Each row is in exactly one piece, and each
 * piece holds rows of one hot partition. The plan's partitions are the pieces of the first hot
 * partition, then those of the second, and so on.
 *
 * @param counts the pieces of each hot partition
 * @param largestBytes a bound on the size of one piece; infinite if none is known
 * @param ranges how the pieces are ordered, if they are
 */
@SuppressWarnings("ArrayRecordComponent") // Spreads are never compared.
public record Spread(SparkPlan plan, int[] counts, double largestBytes, Optional<Ranges> ranges) {
  /** Pieces of unknown size and order. */
  public Spread(SparkPlan plan, int[] counts) {
    this(plan, counts, Double.POSITIVE_INFINITY, Optional.empty());
  }

  public List<Attribute> output() {
    return Plans.output(plan);
  }

  public int size() {
    return Arrays.stream(counts).sum();
  }

  /** The first piece of each hot partition. */
  public int[] starts() {
    return startsOf(counts);
  }

  public static int[] startsOf(int[] counts) {
    int[] starts = new int[counts.length];
    for (int hot = 1; hot < counts.length; hot++) {
      starts[hot] = starts[hot - 1] + counts[hot - 1];
    }
    return starts;
  }

  /** For each piece, the index of its hot partition. */
  public int[] owners() {
    return ownersOf(counts);
  }

  private static int[] ownersOf(int[] counts) {
    return IntStream.range(0, counts.length)
        .flatMap(hot -> IntStream.range(0, counts[hot]).map(unused -> hot))
        .toArray();
  }

  /** Whether each hot partition is in one piece, as in Spark's own plan. */
  public boolean isWhole() {
    return size() == counts.length;
  }

  /** The same pieces after another operator. */
  public Spread with(SparkPlan next) {
    return new Spread(next, counts);
  }

  public Spread within(double bytes) {
    return new Spread(plan, counts, bytes, ranges);
  }

  /** A plan whose n-th partition is piece {@code pieces[n]}. */
  public SparkPlan pick(int[] pieces) {
    if (Arrays.equals(pieces, IntStream.range(0, size()).toArray())) {
      return plan;
    }
    List<PieceRDD.Source> picked =
        Arrays.stream(pieces).mapToObj(piece -> new PieceRDD.Source(0, piece)).toList();
    return new PickPiecesExec(output(), List.of(plan), picked);
  }

  /** The pieces of all parts, which must have columns of the same types. */
  public static Spread concat(List<Attribute> output, List<Spread> parts) {
    int[] counts = new int[parts.get(0).counts.length];
    List<int[]> starts = parts.stream().map(Spread::starts).toList();
    List<PieceRDD.Source> picked = new ArrayList<>();
    for (int hot = 0; hot < counts.length; hot++) {
      for (int part = 0; part < parts.size(); part++) {
        for (int i = 0; i < parts.get(part).counts[hot]; i++) {
          picked.add(new PieceRDD.Source(part, starts.get(part)[hot] + i));
          counts[hot]++;
        }
      }
    }
    List<SparkPlan> plans = parts.stream().map(Spread::plan).toList();
    return new Spread(new PickPiecesExec(output, plans, picked), counts);
  }

  /** Lets several branches read these pieces. Each call gives one reader, and all must be used. */
  public Supplier<Spread> share(Split split) {
    SharedExec shared = new SharedExec(split.nextSharedNumber(), plan);
    Deque<SparkPlan> unread = new ArrayDeque<>(List.of(shared));
    return () ->
        new Spread(
            unread.isEmpty() ? shared.newReference() : unread.pop(), counts, largestBytes, ranges);
  }

  /** Moves rows among the pieces of their hot partition. */
  public Spread reshuffle(
      Split split, String description, int[] newCounts, BlockOrder order, Router router) {
    split.addedStages(1);
    int[] starts = starts();
    List<ShufflePartitionSpec> destinations = new ArrayList<>();
    for (int hot : ownersOf(newCounts)) {
      destinations.add(
          new PartialReducerPartitionSpec(
              destinations.size(), starts[hot], starts[hot] + counts[hot], 0));
    }
    return new Spread(new ReshuffleExec(description, destinations, order, router, plan), newCounts);
  }

  private static BlockOrder mergeOrder(Split split) {
    return split.ties().mergesInOrder() ? BlockOrder.MAP_TASK : BlockOrder.ARRIVAL;
  }

  /** Moves all rows of piece n to piece {@code destinations[n]}. */
  public Spread move(Split split, String description, int[] newCounts, int[] destinations) {
    return reshuffle(
        split, description, newCounts, mergeOrder(split), piece -> row -> destinations[piece]);
  }

  /** Writes the pieces out, so that they are computed once however many tasks read them. */
  public Spread stored(Split split, String description) {
    return move(split, description, counts, IntStream.range(0, size()).toArray())
        .within(largestBytes);
  }

  /** Each hot partition in one piece, with the rows of its pieces one after the other. */
  public Spread gathered(Split split) {
    int[] owners = owners();
    return isWhole()
        ? this
        : reshuffle(
            split, "gather", split.whole(), BlockOrder.MAP_TASK, piece -> row -> owners[piece]);
  }

  /** Brings rows with equal {@code keys} together. */
  public Spread regroup(Split split, List<? extends Expression> keys, int[] newCounts) {
    if (keys.isEmpty() || Arrays.stream(newCounts).allMatch(count -> count == 1)) {
      return move(split, "gather", split.whole(), owners());
    }
    String description = "by hash of [" + Exprs.names(keys) + "]";
    return regroupBy(split, description, independentHash(keys), newCounts);
  }

  /** Rows of one partition agree on much of the shuffle's own hash, so this one is seeded anew. */
  public static Expression independentHash(List<? extends Expression> keys) {
    List<Expression> seeded = new ArrayList<>(keys);
    seeded.add(0, Exprs.literal(1, DataTypes.IntegerType));
    return Exprs.hash(seeded);
  }

  /** Within each hot partition, sends a row to the piece that an integer expression names. */
  public Spread regroupBy(Split split, String description, Expression number, int[] newCounts) {
    int[] owners = owners();
    int[] starts = startsOf(newCounts);
    List<Attribute> input = output();
    Router router =
        piece -> {
          UnsafeProjection evaluate = Exprs.projection(List.of(number), input);
          int hot = owners[piece];
          return row -> starts[hot] + Math.floorMod(evaluate.apply(row).getInt(0), newCounts[hot]);
        };
    return reshuffle(split, description, newCounts, mergeOrder(split), router);
  }
}
