package io.unskew.exec;

import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Exprs;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Predicate$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;

/**
 * Tells the rows of a partition's hot values from its other rows.
 *
 * @param order of the shuffle's keys
 * @param values for each hot partition, its hot values in that order
 * @param staysWhole true for a row that counts as one of the others whatever its value
 */
public record HotValues(
    List<SortOrder> order,
    List<List<InternalRow>> values,
    Expression staysWhole,
    List<Attribute> input)
    implements Serializable {
  /** Where a row stands. */
  public enum Place {
    /** Before the first hot value. */
    BEFORE,
    HOT,
    AFTER
  }

  /**
   * Keeps the rows of the hot values, or else all others. {@code owners} gives each piece's hot
   * partition.
   */
  public PieceFunction keep(boolean keepsHot, int[] owners) {
    return (piece, rows) -> {
      Function<InternalRow, Place> place = open(owners[piece]);
      return rows.filter(row -> (place.apply(row) == Place.HOT) == keepsHot);
    };
  }

  /** Sends the other rows to two pieces for each hot partition. */
  public Router beforeOrAfter(int[] owners) {
    return piece -> {
      Function<InternalRow, Place> place = open(owners[piece]);
      return row -> 2 * owners[piece] + (place.apply(row) == Place.BEFORE ? 0 : 1);
    };
  }

  private Function<InternalRow, Place> open(int hot) {
    UnsafeProjection select = Exprs.projection(Exprs.keysOf(order), input);
    BasePredicate isOther = Predicate$.MODULE$.create(staysWhole, seq(input));
    Comparator<InternalRow> byKey = Exprs.orderingOfColumns(order, 0);
    InternalRow[] sorted = values.get(hot).toArray(InternalRow[]::new);
    return row -> {
      int index = Arrays.binarySearch(sorted, select.apply(row), byKey);
      return index == -1 ? Place.BEFORE : index < 0 || isOther.eval(row) ? Place.AFTER : Place.HOT;
    };
  }
}
