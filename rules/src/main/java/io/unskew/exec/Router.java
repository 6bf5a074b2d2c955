package io.unskew.exec;

import java.io.Serializable;
import java.util.function.ToIntFunction;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * Chooses the destination of each row. It may depend on the row and the piece, and nothing else.
 */
public interface Router extends Serializable {
  ToIntFunction<InternalRow> open(int piece);
}
