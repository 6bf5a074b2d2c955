package io.unskew.exec.window;

import io.unskew.compat.Exprs;
import io.unskew.exec.Router;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.function.ToIntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/**
 * Sends each row of a hot key to the range that holds its place in the order, and all rows of any
 * other key to one piece. Keys and bounds are compared by value, with Spark's own ordering.
 *
 * @param columns the window's keys, then the expressions of {@code order}
 * @param owners for each piece of the input, its index in {@code partitions}
 * @param consecutive how many pieces each partition has, if ties must keep their order; else empty
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record RangeRouter(
    List<Expression> columns,
    List<Attribute> input,
    List<SortOrder> order,
    int[] owners,
    int[] consecutive,
    List<Partition> partitions)
    implements Router {

  /** The hot keys of one partition in order, and the pieces for its other keys. */
  public record Partition(List<HotKey> keys, int firstOfRest, int restCount)
      implements Serializable {}

  /** A key and its cuts, in order. Rows before the first cut go to {@code firstPiece}. */
  public record HotKey(UnsafeRow values, int firstPiece, List<Cut> cuts) implements Serializable {}

  /**
   * Rows after {@code values} go to {@code pieceAfter}. So do those that tie with it, unless they
   * have the {@code tiePieces} pieces before that one to themselves.
   */
  public record Cut(UnsafeRow values, int tiePieces, int pieceAfter) implements Serializable {}

  public RangeRouter {
    columns = List.copyOf(columns);
  }

  /** A router for the pieces of one partition, whose keys are cut at the quantiles of a sample. */
  RangeRouter cutAt(int hot, List<Point> sample, boolean splitsTies) {
    int keyCount = columns.size() - order.size();
    Comparator<InternalRow> byKey =
        Exprs.orderingOfColumns(Exprs.ascending(columns.subList(0, keyCount)), 0);
    Comparator<InternalRow> byOrder = Exprs.orderingOfColumns(order, keyCount);
    Partition partition = partitions.get(hot);
    List<HotKey> keys = new ArrayList<>();
    for (HotKey key : partition.keys()) {
      int next = keys.size() + 1;
      int end =
          next < partition.keys().size()
              ? partition.keys().get(next).firstPiece()
              : partition.firstOfRest();
      List<Point> points =
          sample.stream()
              .filter(point -> byKey.compare(point.values(), key.values()) == 0)
              .sorted(Comparator.comparing(Point::values, byOrder))
              .toList();
      keys.add(
          new HotKey(
              key.values(),
              key.firstPiece(),
              quantiles(points, key.firstPiece(), end, byOrder, splitsTies)));
    }
    List<Partition> cut = new ArrayList<>(partitions);
    cut.set(hot, new Partition(keys, partition.firstOfRest(), partition.restCount()));
    return new RangeRouter(columns, input, order, owners, consecutive, cut);
  }

  /** A value that reaches past several quantiles gets the ranges between them to itself. */
  private static List<Cut> quantiles(
      List<Point> sorted,
      int firstPiece,
      int endPiece,
      Comparator<InternalRow> byOrder,
      boolean splitsTies) {
    // Whole numbers, so that the order in which the sample arrived cannot move a cut.
    long total = sorted.stream().mapToLong(point -> Math.round(point.weight())).sum();
    List<Cut> cuts = new ArrayList<>();
    long seen = 0;
    int piece = firstPiece;
    for (int i = 0; i < sorted.size(); i++) {
      seen += Math.round(sorted.get(i).weight());
      int reached =
          (int) Math.min(endPiece - 1, firstPiece + seen * (endPiece - firstPiece) / total);
      if (reached > piece
          && (i + 1 == sorted.size()
              || byOrder.compare(sorted.get(i).values(), sorted.get(i + 1).values()) != 0)) {
        cuts.add(
            new Cut(
                sorted.get(i).values(),
                Math.min(reached - piece - 1, splitsTies ? reached : 1),
                reached));
        piece = reached;
      }
    }
    return cuts;
  }

  @Override
  public ToIntFunction<InternalRow> open(int piece) {
    List<Expression> keys = columns.subList(0, columns.size() - order.size());
    UnsafeProjection select = Exprs.projection(columns, input);
    UnsafeProjection hash = Exprs.projection(List.of(Exprs.independentHash(keys)), input);
    Comparator<InternalRow> byKey = Exprs.orderingOfColumns(Exprs.ascending(keys), 0);
    Comparator<InternalRow> byOrder = Exprs.orderingOfColumns(order, keys.size());
    Partition partition = partitions.get(owners[piece]);
    InternalRow[] hotKeys =
        partition.keys().stream().map(HotKey::values).toArray(InternalRow[]::new);
    InternalRow[][] bounds =
        partition.keys().stream()
            .map(key -> key.cuts().stream().map(Cut::values).toArray(InternalRow[]::new))
            .toArray(InternalRow[][]::new);
    int place = piece - Arrays.stream(consecutive).limit(owners[piece]).sum();
    IntUnaryOperator tiePiece =
        count ->
            consecutive.length == 0
                ? piece % count
                : (int) ((long) place * count / consecutive[owners[piece]]);
    return row -> {
      UnsafeRow values = select.apply(row);
      int index = Arrays.binarySearch(hotKeys, values, byKey);
      if (index < 0) {
        return partition.firstOfRest()
            + Math.floorMod(hash.apply(row).getInt(0), partition.restCount());
      }
      HotKey key = partition.keys().get(index);
      int found = Arrays.binarySearch(bounds[index], values, byOrder);
      if (found < 0) {
        return found == -1 ? key.firstPiece() : key.cuts().get(-found - 2).pieceAfter();
      }
      // Ties are divided by the piece that they come from.
      Cut cut = key.cuts().get(found);
      return cut.pieceAfter()
          - (cut.tiePieces() == 0 ? 0 : cut.tiePieces() - tiePiece.applyAsInt(cut.tiePieces()));
    };
  }
}
