package io.unskew.rewrite.window;

import io.unskew.analysis.PairSample;
import io.unskew.compat.Frames;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.cost.CostModel;
import io.unskew.cost.Estimate;
import io.unskew.cost.OperatorCosts;
import io.unskew.exec.join.Bound;
import io.unskew.exec.window.FrameNeeds;
import io.unskew.exec.window.MovingFrame;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CurrentRow$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.RangeFrame$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * What adding up a window's frames costs. Spark does that anew for every row unless the frame only
 * grows, so a key with few rows and long frames can be the hottest.
 *
 * @param nanos in each partition, with {@link MovingFrames} if those are worthwhile
 * @param saved what they save, if they are
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record FrameCosts(double[] nanos, OptionalDouble saved) {
  /** For a RANGE frame whose order was not sampled: the share of its key that it holds. */
  private static final double GUESSED_SHARE = 0.001;

  static FrameCosts of(WindowExec node, Estimate input) {
    List<WindowExpression> moving =
        MovingFrames.of(node).stream().map(MovingFrame::window).toList();
    double[] plain = new double[input.partitions()];
    double[] fast = new double[plain.length];
    Map<SpecifiedWindowFrame, double[]> byFrame = new HashMap<>();
    for (WindowExpression window : Frames.windowsOf(node)) {
      double[] added =
          byFrame.computeIfAbsent(Frames.of(window), frame -> rowsAdded(node, window, input));
      for (int p = 0; p < plain.length; p++) {
        double nanos = added[p] * OperatorCosts.FRAME_ROW;
        plain[p] += nanos;
        fast[p] +=
            moving.contains(window)
                ? Math.min(nanos, input.rows()[p] * OperatorCosts.MOVING_FRAME)
                    + input.rows()[p] * OperatorCosts.READ
                : nanos;
      }
    }
    double saved = Arrays.stream(plain).sum() - Arrays.stream(fast).sum();
    return !moving.isEmpty()
            && (saved > CostModel.MIN_SAVED_NANOS || Settings.of(node.conf()).isOn(Settings.FORCE))
        ? new FrameCosts(fast, OptionalDouble.of(saved))
        : new FrameCosts(plain, OptionalDouble.empty());
  }

  /** In each partition, the rows that Spark adds up for one function. */
  private static double[] rowsAdded(WindowExec node, WindowExpression window, Estimate input) {
    double[] rows = input.rows();
    if (Frames.startsAtFirstRow(window)) {
      return rows;
    }
    double[] pairs =
        node.partitionSpec().isEmpty()
            ? Estimate.each(rows.length, p -> rows[p] * rows[p])
            : input.pairsWith(input, true);
    double share =
        Frames.endsAtLastRow(window)
            ? 0.5
            : Frames.isRange(window) ? shareOfKey(node, window, input) : 1;
    double mostRows = Frames.mostRows(window);
    return Estimate.each(
        rows.length,
        p -> rows[p] + Math.min(pairs[p] * share, rows[p] == 0 ? 0 : rows[p] * (mostRows - 1)));
  }

  /** The share of the heaviest key's pairs that a RANGE frame adds up. */
  private static double shareOfKey(WindowExec node, WindowExpression window, Estimate input) {
    if (FrameAnalysis.hasUnknownBound(node, window) || node.orderSpec().isEmpty()) {
      return GUESSED_SHARE;
    }
    List<Attribute> columns = Plans.columnsReadBy(List.of(node.orderSpec().head()), node.child());
    double heaviest =
        input.keys().values().stream().mapToDouble(Estimate.Key::rows).max().orElse(0);
    Function<SpecifiedWindowFrame, List<Bound>> bounds =
        frame -> List.of(bound(node, frame.lower(), false), bound(node, frame.upper(), true));
    SpecifiedWindowFrame peers =
        new SpecifiedWindowFrame(RangeFrame$.MODULE$, CurrentRow$.MODULE$, CurrentRow$.MODULE$);
    return PairSample.of(input, node.child(), columns, node.child(), columns)
        .map(sample -> {
          // Rows that tie share one frame, which is added up once.
          double ties = Math.max(1, heaviest * sample.within(bounds.apply(peers)) / sample.pairs());
          return (sample.within(bounds.apply(Frames.of(window))) + 0.5) / sample.pairs() / ties;
        })
        .orElse(GUESSED_SHARE);
  }

  private static Bound bound(WindowExec node, Expression offset, boolean isEnd) {
    SortOrder order = node.orderSpec().head();
    Expression limit = FrameAnalysis.edge(node, offset, FrameNeeds.Role.UPPER).bound().get(0);
    return new Bound(order.child(), limit, isEnd == order.isAscending(), false, false, null);
  }
}
