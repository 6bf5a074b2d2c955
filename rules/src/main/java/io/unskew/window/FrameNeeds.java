package io.unskew.window;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.Plans;
import io.unskew.compat.SparkVersions;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DateAdd;
import org.apache.spark.sql.catalyst.expressions.DateAddYMInterval;
import org.apache.spark.sql.catalyst.expressions.DecimalAddNoOverflowCheck;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ExtractANSIIntervalDays;
import org.apache.spark.sql.catalyst.expressions.FrameLessOffsetWindowFunction;
import org.apache.spark.sql.catalyst.expressions.RankLike;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.TimestampAddYMInterval;
import org.apache.spark.sql.catalyst.expressions.UnaryMinus;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.YearMonthIntervalType;
import scala.Option;

/**
 * What the functions of one window operator need to know of the rows outside a range.
 *
 * @param orderColumns the columns that ranks and bounds are computed from
 * @param running functions whose frames start at the first row: they need a state to resume from
 * @param rowsBefore how many preceding rows a frame or offset can reach
 * @param rowsAfter how many following rows
 * @param skips offsets that count only rows with a value
 * @param edges the bounds of RANGE frames
 */
record FrameNeeds(
    List<Attribute> input,
    List<Attribute> orderColumns,
    List<Running> running,
    long rowsBefore,
    long rowsAfter,
    List<Skip> skips,
    List<Edge> edges)
    implements Serializable {

  private static final double MAX_COPIED_VALUES = 1e7;

  /** Where a running frame ends. */
  enum End {
    LAST_ROW,
    LAST_PEER,
    ELSEWHERE
  }

  record Running(Expression function, End end) implements Serializable {}

  /** {@code lag} or {@code lead} with IGNORE NULLS; the offset of a lag is negative. */
  record Skip(Expression input, int offset) implements Serializable {}

  /** What an edge bounds, which decides the rows that it needs. */
  enum Role {
    LOWER,
    UPPER,
    /** The upper edge of running frames that end at the current row's last peer. */
    RUNNING_PEERS
  }

  /**
   * A frame reaches from or to the rows whose {@code order} equals the current row's {@code bound}.
   *
   * @param hasOffset false for CURRENT ROW, whose bound is the order itself
   */
  record Edge(List<SortOrder> order, List<Expression> bound, boolean hasOffset, Role role)
      implements Serializable {}

  static FrameNeeds of(WindowExec node) {
    List<Running> running = new ArrayList<>();
    List<Skip> skips = new ArrayList<>();
    Set<Edge> edges = new LinkedHashSet<>();
    long before = 0;
    long after = 0;
    for (WindowExpression window : Frames.windowsOf(node)) {
      SpecifiedWindowFrame frame = Frames.of(window);
      if (window.windowFunction() instanceof FrameLessOffsetWindowFunction offset) {
        int rows = Frames.rowOffset(offset.offset());
        // Spark 3.5 fails if it sees fewer rows than the offset and the third argument, the
        // default, is a column.
        long least =
            list(window.windowFunction().children()).get(2).foldable() ? 0 : Math.abs((long) rows);
        before = Math.max(before, least);
        after = Math.max(after, least);
        if (offset.ignoreNulls()) {
          skips.add(new Skip(offset.input(), rows));
          continue;
        }
      }
      End end = endOf(window);
      if (Frames.startsAtFirstRow(window)) {
        running.add(new Running(resumable(Frames.function(window)), end));
      } else if (SparkVersions.isSummedInBlocks(Frames.function(window), node.conf())) {
        throw new Declined(Reason.UNSUPPORTED_FUNCTION, "under " + SparkVersions.SEGMENT_TREE);
      } else if (Frames.isRange(window)) {
        edges.add(edge(node, frame.lower(), Role.LOWER));
      } else {
        before = Math.max(before, -(long) Frames.rowOffset(frame.lower()));
      }
      if (end == End.LAST_ROW) {
        after = Frames.startsAtFirstRow(window) ? after : Long.MAX_VALUE;
      } else if (Frames.isRange(window)) {
        boolean runsToPeers = end == End.LAST_PEER && Frames.startsAtFirstRow(window);
        edges.add(edge(node, frame.upper(), runsToPeers ? Role.RUNNING_PEERS : Role.UPPER));
      } else {
        before = Math.max(before, -(long) Frames.rowOffset(frame.upper()));
        after = Math.max(after, Frames.rowOffset(frame.upper()));
      }
    }
    List<Expression> ordered = new ArrayList<>(list(node.orderSpec()));
    running.stream()
        .map(Running::function)
        .filter(RankLike.class::isInstance)
        .forEach(ordered::add);
    List<Attribute> input = Plans.output(node.child());
    List<Attribute> orderColumns =
        input.stream()
            .filter(c -> ordered.stream().anyMatch(e -> e.references().contains(c)))
            .toList();
    return new FrameNeeds(input, orderColumns, running, before, after, skips, List.copyOf(edges));
  }

  /** Whether a range may need rows of its neighbours even when no tie crosses its ends. */
  boolean lendsRows() {
    return rowsBefore > 0
        || rowsAfter > 0
        || !skips.isEmpty()
        || edges.stream().anyMatch(edge -> edge.role() != Role.RUNNING_PEERS);
  }

  /** A bounded RANGE frame needs all peers in one task, so dividing them would gain nothing. */
  boolean canSplitTies() {
    return edges.stream().allMatch(edge -> edge.role() == Role.RUNNING_PEERS);
  }

  /** Declines if every range would be sent a state that keeps the values of the whole key. */
  void requireSmallTotals(double rows, int ranges) {
    for (Running each : running) {
      if (each.end() == End.LAST_ROW
          && each.function() instanceof TypedImperativeAggregate<?>
          && rows * ranges > MAX_COPIED_VALUES) {
        throw new Declined(
            Reason.UNSUPPORTED_FUNCTION,
            each.function().prettyName() + " beside an ordered function");
      }
    }
  }

  private static End endOf(WindowExpression window) {
    if (Frames.endsAtLastRow(window)) {
      return End.LAST_ROW;
    }
    return Frames.isRange(window) && Frames.isCurrentRow(Frames.of(window).upper())
        ? End.LAST_PEER
        : End.ELSEWHERE;
  }

  private static Expression resumable(Expression function) {
    // A sketch is compressed whenever it is saved or read, and a user's encoder may round.
    boolean survivesSaving =
        Carry.of(function) == Carry.MERGE || function.prettyName().equals("listagg");
    if (function instanceof DeclarativeAggregate
        || (function instanceof ImperativeAggregate && survivesSaving)) {
      return function;
    }
    throw new Declined(Reason.UNSUPPORTED_FUNCTION, function.prettyName());
  }

  private static Edge edge(WindowExec node, Expression offset, Role role) {
    List<SortOrder> order = list(node.orderSpec());
    if (Frames.isCurrentRow(offset)) {
      return new Edge(order, Exprs.keysOf(order), false, role);
    }
    SortOrder only = order.get(0);
    Expression signed = only.isAscending() ? offset : new UnaryMinus(offset);
    Expression bound = plus(only.child(), signed, node.conf().sessionLocalTimeZone());
    return new Edge(order, List.of(bound), true, role);
  }

  /** The arithmetic that Spark's window evaluation uses, and keeps private. */
  private static Expression plus(Expression value, Expression offset, String zone) {
    DataType type = value.dataType();
    boolean isMonths = offset.dataType() instanceof YearMonthIntervalType;
    if (type instanceof DateType) {
      boolean isDays = offset.dataType() instanceof DayTimeIntervalType;
      return isMonths
          ? new DateAddYMInterval(value, offset)
          : new DateAdd(value, isDays ? new ExtractANSIIntervalDays(offset) : offset);
    } else if (type instanceof TimestampType || type instanceof TimestampNTZType) {
      return isMonths
          ? new TimestampAddYMInterval(value, offset, Option.apply(zone))
          : SparkVersions.timestampPlus(value, offset, zone);
    } else if (type instanceof DecimalType) {
      return new DecimalAddNoOverflowCheck(value, offset, type);
    } else if (type.equals(offset.dataType())) {
      return new Add(value, offset);
    }
    throw new Declined(Reason.UNSUPPORTED_FUNCTION, "a RANGE frame over " + type.simpleString());
  }
}
