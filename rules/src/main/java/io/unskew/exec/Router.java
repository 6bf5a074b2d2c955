package io.unskew.exec;

import io.unskew.compat.Exprs;
import java.io.Serializable;
import java.util.List;
import java.util.function.ToIntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;

/**
 * Chooses the destination of each row. It may depend on the row and the piece, and nothing else.
 */
public interface Router extends Serializable {
  ToIntFunction<InternalRow> open(int piece);

  /** Within each hot partition, sends a row to the piece that an integer expression names. */
  static Router byNumber(
      Expression number, List<Attribute> input, int[] owners, int[] starts, int[] counts) {
    return piece -> {
      UnsafeProjection evaluate = Exprs.projection(List.of(number), input);
      int hot = owners[piece];
      return row -> starts[hot] + Math.floorMod(evaluate.apply(row).getInt(0), counts[hot]);
    };
  }
}
