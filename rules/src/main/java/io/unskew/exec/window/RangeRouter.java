package io.unskew.exec.window;

import io.unskew.compat.Exprs;
import io.unskew.exec.Router;
import java.io.Serializable;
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
