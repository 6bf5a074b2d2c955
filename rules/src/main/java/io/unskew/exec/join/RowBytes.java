package io.unskew.exec.join;

import io.unskew.compat.Exprs;
import io.unskew.exec.RowFunction;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/** The bytes of its arguments as an unsafe row, which identify a row by its content. */
public final class RowBytes extends RowFunction {
  private final List<DataType> types;
  private transient @Nullable UnsafeProjection unsafe;

  public RowBytes(List<DataType> types) {
    super("bytes");
    this.types = types;
  }

  @Override
  public Object apply(InternalRow columns) {
    if (unsafe == null) {
      unsafe = Exprs.projection(types);
    }
    return unsafe.apply(columns).copy().getBytes();
  }
}
