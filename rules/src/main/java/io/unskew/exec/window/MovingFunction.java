package io.unskew.exec.window;

import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.PrivateStateAggregate;
import io.unskew.exec.RowFunction;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.UnboundedPreceding$;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.WindowSpecDefinition;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.ObjectType;
import org.jspecify.annotations.Nullable;

/**
 * Lets Spark's window operator drive a {@link MovingAggregate}. As a function of a running frame it
 * hands over each row that enters the frame, and its value is the aggregate itself. The result
 * column then asks that for the frame of the current row.
 */
final class MovingFunction extends PrivateStateAggregate {
  private static final DataType HANDLE = new ObjectType(Object.class);

  private final MovingFrame frame;
  private final List<Attribute> input;
  private final Evaluation.@Nullable Latest latest;
  private final int index;
  private transient @Nullable MovingAggregate aggregate;

  private MovingFunction(
      MovingFrame frame, List<Attribute> input, Evaluation.@Nullable Latest latest, int index) {
    super(new Literal(null, HANDLE));
    this.frame = frame;
    this.input = input;
    this.latest = latest;
    this.index = index;
  }

  /**
   * {@code latest} is null outside a split; {@code index} is the frame's place among the moving
   * ones there.
   */
  static Expression call(
      MovingFrame frame, List<Attribute> input, Evaluation.@Nullable Latest latest, int index) {
    WindowSpecDefinition spec = frame.window().windowSpec();
    SpecifiedWindowFrame own = Frames.of(frame.window());
    WindowExpression entering =
        new WindowExpression(
            new MovingFunction(frame, input, latest, index).toAggregateExpression(),
            new WindowSpecDefinition(
                spec.partitionSpec(),
                spec.orderSpec(),
                new SpecifiedWindowFrame(
                    own.frameType(), UnboundedPreceding$.MODULE$, own.upper())));
    return new Result(frame.function().prettyName())
        .call(
            frame.window().dataType(),
            frame.window().nullable(),
            Exprs.<Expression>concat(frame.columns(), List.of(entering)));
  }

  /** Spark asks once for each pass over a task's rows. */
  @Override
  public ImperativeAggregate withNewMutableAggBufferOffset(int offset) {
    MovingFunction fresh = new MovingFunction(frame, input, latest, index);
    fresh.aggregate =
        new MovingAggregate(frame, input, latest == null ? null : latest.get(), index);
    return fresh;
  }

  @Override
  public void initialize(InternalRow sparkBuffer) {
    Objects.requireNonNull(aggregate).startPartition();
  }

  @Override
  public void update(InternalRow sparkBuffer, InternalRow row) {
    Objects.requireNonNull(aggregate).add(row);
  }

  @Override
  public @Nullable Object eval(InternalRow sparkBuffer) {
    return aggregate;
  }

  private static final class Result extends RowFunction {
    Result(String function) {
      super("moving " + function);
    }

    @Override
    public @Nullable Object apply(InternalRow arguments) {
      return ((MovingAggregate) arguments.get(arguments.numFields() - 1, HANDLE))
          .resultFor(arguments);
    }
  }
}
