package io.unskew.exec.aggregate;

import io.unskew.compat.Exprs;
import io.unskew.exec.RowFunction;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * Opens the buffer of {@code collect_list}, which is a row that holds an array, and closes it
 * again.
 */
public final class ListBuffer extends RowFunction {
  private final DataType list;
  private final boolean opens;
  private transient @Nullable UnsafeProjection toRow;

  private ListBuffer(DataType list, boolean opens) {
    super(opens ? "elements" : "buffer");
    this.list = list;
    this.opens = opens;
  }

  /** The buffer with its list changed. */
  public static Expression map(Expression buffer, DataType list, UnaryOperator<Expression> change) {
    Expression changed = change.apply(new ListBuffer(list, true).call(list, List.of(buffer)));
    return new ListBuffer(list, false).call(DataTypes.BinaryType, List.of(changed));
  }

  @Override
  public Object apply(InternalRow arguments) {
    if (opens) {
      return ValueDivision.elements(arguments.getBinary(0));
    }
    if (toRow == null) {
      toRow = Exprs.projection(List.of(list));
    }
    return toRow.apply(arguments).copy().getBytes();
  }
}
