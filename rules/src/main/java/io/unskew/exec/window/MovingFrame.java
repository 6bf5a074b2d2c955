package io.unskew.exec.window;

import io.unskew.compat.Frames;
import io.unskew.compat.Plans;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;
import org.jspecify.annotations.Nullable;

/**
 * A function over a frame whose start moves, which Spark would add up again for every row.
 *
 * @param columns what the function and the frame's start read
 * @param start the start of a RANGE frame; null for a ROWS frame
 * @param magnitude null if the function's states always merge exactly. Otherwise they do while the
 *     rows' magnitudes add up to less than {@code exactBelow}
 */
public record MovingFrame(
    WindowExpression window,
    List<Attribute> columns,
    FrameNeeds.@Nullable Edge start,
    @Nullable Expression magnitude,
    double exactBelow)
    implements Serializable {

  /** A frame of no more rows than this gains nothing. */
  public static final int SHORT = FrameQueue.SHORT_FRAME;

  /**
   * Spark's window operator, with these frames evaluated at a constant cost a row. Spark still
   * finds the partitions and the end of each frame.
   */
  public static SparkPlan evaluatedIn(WindowExec node, List<MovingFrame> frames) {
    return Frames.replace(
        node,
        node.child(),
        window ->
            frames.stream()
                .filter(frame -> frame.window.equals(window))
                .findFirst()
                .map(frame -> MovingFunction.call(frame, Plans.output(node.child()), null, -1))
                .orElse(window));
  }

  public Expression function() {
    return Frames.function(window);
  }

  /** Whether the frame ends with the partition. */
  public boolean isOpen() {
    return Frames.endsAtLastRow(window);
  }
}
