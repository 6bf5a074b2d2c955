package io.unskew.rewrite.window;

import static io.unskew.compat.Scala.list;

import io.unskew.analysis.Fallibility;
import io.unskew.analysis.FunctionTraits;
import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.Plans;
import io.unskew.compat.SparkVersions;
import io.unskew.config.Settings;
import io.unskew.exec.window.FrameNeeds;
import io.unskew.exec.window.MovingFrame;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Abs;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.types.DataTypes;

/**
 * Finds the functions of a window that can take constant work a row, however long their frames are.
 */
public final class MovingFrames {
  private MovingFrames() {}

  public static List<MovingFrame> of(WindowExec node) {
    if (Plans.hasExpression(node, PlanExpression.class::isInstance)
        || !Settings.of(node.conf()).isOn(Settings.WINDOW)) {
      return List.of();
    }
    return Frames.windowsOf(node).stream()
        .filter(window ->
            mayBeLong(window)
                && merges(window)
                && !FrameAnalysis.hasUnknownBound(node, window)
                && !SparkVersions.isSummedInBlocks(Frames.function(window), node.conf()))
        .map(window -> frameOf(node, window))
        .toList();
  }

  private static boolean mayBeLong(WindowExpression window) {
    return !Frames.startsAtFirstRow(window) && Frames.mostRows(window) > MovingFrame.SHORT;
  }

  private static boolean merges(WindowExpression window) {
    return window.windowFunction() instanceof AggregateExpression call
        && !call.isDistinct()
        && call.filter().isEmpty()
        && call.aggregateFunction() instanceof DeclarativeAggregate function
        && list(function.children()).stream().allMatch(Fallibility::cannotFail)
        && FunctionTraits.mergesExactlyBelow(function) > 0;
  }

  private static MovingFrame frameOf(WindowExec node, WindowExpression window) {
    Expression function = Frames.function(window);
    boolean isRange = Frames.isRange(window);
    List<Expression> read =
        Exprs.concat(List.of(function), isRange ? list(node.orderSpec()) : List.of());
    double exactBelow = FunctionTraits.mergesExactlyBelow(function);
    return new MovingFrame(
        window,
        Plans.columnsReadBy(read, node.child()),
        isRange ? FrameAnalysis.edge(node, Frames.of(window).lower(), FrameNeeds.Role.LOWER) : null,
        Double.isInfinite(exactBelow)
            ? null
            : new Abs(Exprs.cast(function.children().head(), DataTypes.DoubleType), false),
        exactBelow);
  }
}
