package io.unskew.exec;

import io.unskew.compat.Exprs;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import scala.collection.Iterator;

/**
 * One of {@code of} tasks that each read a whole block of about {@code rows} rows, and keep a part.
 */
public record BlockSlice(int index, int of, long rows) implements Serializable {
  public static PieceFunction keepByHash(
      List<BlockSlice> slices, List<Attribute> hashed, List<Attribute> all) {
    return (piece, rows) -> {
      BlockSlice slice = slices.get(piece);
      if (slice.of() == 1) {
        return rows;
      }
      UnsafeProjection part = hashed.size() == all.size() ? null : Exprs.projection(hashed, all);
      return rows.filter(row -> {
        UnsafeRow content = part == null ? (UnsafeRow) row : part.apply(row);
        // Scales the hash to a slice without a division, which would cost as much again.
        long scaled = Integer.toUnsignedLong(content.hashCode()) * slice.of();
        return (scaled >>> Integer.SIZE) == slice.index();
      });
    };
  }

  /** The last slice takes all remaining rows, so the estimate of their number can be wrong. */
  public static PieceFunction keepByPosition(List<BlockSlice> slices) {
    return (piece, rows) -> {
      BlockSlice slice = slices.get(piece);
      int length =
          (int) Math.min(Math.max(1, slice.rows() / slice.of()), Integer.MAX_VALUE / slice.of());
      Iterator<InternalRow> rest = rows.drop(slice.index() * length);
      return slice.index() == slice.of() - 1 ? rest : rest.take(length);
    };
  }
}
