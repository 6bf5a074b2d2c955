package io.unskew.exec.aggregate;

import io.unskew.compat.Exprs;
import io.unskew.compat.Scala;
import io.unskew.exec.PieceFunction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import scala.collection.Iterator;

/**
 * Turns a row of buffers into one row for each slice that has values.
 *
 * @param input a row's columns, then the slice's number and its part of each divided buffer
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Slicer(
    List<ValueDivision> divisions,
    int[] bufferColumns,
    int[] slicesOfPiece,
    List<Attribute> input,
    List<Expression> firstSlice,
    List<Expression> laterSlices)
    implements PieceFunction {

  @Override
  public Iterator<InternalRow> apply(int piece, Iterator<InternalRow> rows) {
    UnsafeProjection first = Exprs.projection(firstSlice, input);
    UnsafeProjection later = Exprs.projection(laterSlices, input);
    return rows.flatMap(row -> slices(row, slicesOfPiece[piece], first, later));
  }

  private Iterator<InternalRow> slices(
      InternalRow row, int slices, UnsafeProjection first, UnsafeProjection later) {
    Object[][] added = new Object[slices][1 + divisions.size()];
    for (int i = 0; i < divisions.size(); i++) {
      Object[] parts = divisions.get(i).slice(row.getBinary(bufferColumns[i]), slices);
      for (int slice = 0; slice < slices; slice++) {
        added[slice][1 + i] = parts[slice];
      }
    }
    List<InternalRow> result = new ArrayList<>();
    for (int slice = 0; slice < slices; slice++) {
      if (slice == 0 || Arrays.stream(added[slice]).anyMatch(Objects::nonNull)) {
        added[slice][0] = slice;
        InternalRow joined = new JoinedRow(row, new GenericInternalRow(added[slice]));
        result.add((slice == 0 ? first : later).apply(joined).copy());
      }
    }
    return Scala.iterator(result);
  }
}
