package io.unskew.exec;

import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Scala;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.ObjectType;
import org.jspecify.annotations.Nullable;

/** A Java function that can stand in a Catalyst expression. Each task has a copy of its own. */
public abstract class RowFunction implements Serializable {
  private final String name;

  protected RowFunction(String name) {
    this.name = name;
  }

  /** Called by generated code, with the arguments as one row. */
  public abstract @Nullable Object apply(InternalRow arguments);

  public final Expression call(DataType result, List<? extends Expression> arguments) {
    return call(result, false, arguments);
  }

  public final Expression call(
      DataType result, boolean isNullable, List<? extends Expression> arguments) {
    Expression target = new Literal(this, new ObjectType(RowFunction.class));
    List<Expression> row = List.of(CreateStruct.apply(Scala.<Expression>seq(arguments)));
    return new Invoke(target, "apply", result, seq(row), seq(), false, isNullable, true);
  }

  @Override
  public final String toString() {
    return name;
  }
}
