package io.unskew.window;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.Iterator;

/**
 * Works out, from the summaries of one key's chunks, what each range borrows and resumes from.
 * Borrowing more than a frame reaches is harmless. If anything raised an error, every range borrows
 * all rows, so that Spark's own evaluation raises it, or does not, just as in its own plan.
 */
final class RangePlanner {
  private final FrameNeeds needs;
  private final List<Chunk> chunks;
  private final int[] rowsBefore;
  private final RunningStates states;
  private final List<EdgeReach> edges = new ArrayList<>();
  private final boolean lendsAll;

  /** The chunks from {@code start} up to, but not including, {@code end}. */
  private record Span(int start, int end) {
    Span with(Span other) {
      return new Span(Math.min(start, other.start), Math.max(end, other.end));
    }
  }

  RangePlanner(FrameNeeds needs, List<Chunk> chunks, Function<Chunk, Iterator<InternalRow>> read) {
    this.needs = needs;
    this.chunks = chunks;
    this.rowsBefore = new int[chunks.size() + 1];
    for (int at = 0; at < chunks.size(); at++) {
      // Spark's own evaluation cannot number more rows than this either.
      rowsBefore[at + 1] = Math.addExact(rowsBefore[at], chunks.get(at).rows());
    }
    this.states = new RunningStates(needs, chunks, rowsBefore[chunks.size()], read);
    this.lendsAll = states.hasFailed() || chunks.stream().anyMatch(Chunk::hasFailed);
    for (int i = 0; i < needs.edges().size() && !lendsAll; i++) {
      edges.add(new EdgeReach(new EdgeOrder(needs.edges().get(i), needs.input()), i));
    }
  }

  /** The plan of each range that has rows, by piece. */
  Map<Integer, RangePlan> plans() {
    Map<Integer, RangePlan> plans = new LinkedHashMap<>();
    int start = 0;
    for (int end = 1; end <= chunks.size(); end++) {
      if (end == chunks.size() || chunks.get(end).piece() != chunks.get(start).piece()) {
        plans.put(chunks.get(start).piece(), plan(new Span(start, end)));
        start = end;
      }
    }
    return plans;
  }

  private RangePlan plan(Span own) {
    Span read = lendsAll ? new Span(0, chunks.size()) : own;
    read = read.with(rows(own, Chunk::rows, needs.rowsBefore(), needs.rowsAfter()));
    for (int i = 0; i < needs.skips().size(); i++) {
      int skip = i;
      long offset = needs.skips().get(i).offset();
      read = read.with(rows(own, chunk -> chunk.values()[skip], -offset, offset));
    }
    int endOfPeers = -1;
    for (EdgeReach edge : edges) {
      Span reach = edge.reach(own);
      if (edge.role() == FrameNeeds.Role.RUNNING_PEERS && edge.isOneTie(own.start(), reach.end())) {
        endOfPeers = reach.end();
      } else {
        read = read.with(reach);
      }
    }

    Object[][] results = new Object[needs.running().size()][];
    for (int i = 0; i < results.length && !lendsAll; i++) {
      FrameNeeds.End end = needs.running().get(i).end();
      int shared =
          end == FrameNeeds.End.LAST_ROW
              ? chunks.size()
              : end == FrameNeeds.End.LAST_PEER ? endOfPeers : -1;
      results[i] = shared < 0 ? null : states.before(shared)[i];
    }
    return new RangePlan(
        chunks.subList(read.start(), read.end()).stream()
            .map(chunk -> new RangePlan.Block(chunk.piece(), chunk.index()))
            .toList(),
        rowsBefore[own.start()] - rowsBefore[read.start()],
        rowsBefore[own.end()] - rowsBefore[own.start()],
        rowsBefore[chunks.size()],
        states.before(read.start()),
        results);
  }

  /** Widens a span until it has this many more counted rows on each side, or there are no more. */
  private Span rows(Span own, ToIntFunction<Chunk> counted, long before, long after) {
    int start = own.start();
    for (long missing = before; missing > 0 && start > 0; ) {
      missing -= counted.applyAsInt(chunks.get(--start));
    }
    int end = own.end();
    for (long missing = after; missing > 0 && end < chunks.size(); ) {
      missing -= counted.applyAsInt(chunks.get(end++));
    }
    return new Span(start, end);
  }

  /**
   * Spark moves each edge of a frame only forwards, so an edge stands at the furthest bound of any
   * row so far.
   */
  private final class EdgeReach {
    private final EdgeOrder order;
    private final InternalRow[] firsts;
    private final InternalRow[] lasts;
    private final InternalRow[] furthest;

    /** For each chunk, the one up to it that has the furthest bound. */
    private final int[] leader;

    EdgeReach(EdgeOrder order, int edge) {
      this.order = order;
      this.firsts = each(chunk -> order.valueOf(chunk.first()));
      this.lasts = each(chunk -> order.valueOf(chunk.last()));
      this.furthest = each(chunk -> order.boundOf(chunk.furthest()[edge]));
      this.leader = new int[chunks.size()];
      for (int at = 1; at < leader.length; at++) {
        leader[at] =
            order.compare(furthest[at], furthest[leader[at - 1]]) >= 0 ? at : leader[at - 1];
      }
    }

    FrameNeeds.Role role() {
      return order.edge().role();
    }

    boolean isOneTie(int start, int end) {
      return order.compare(firsts[start], lasts[end - 1]) == 0;
    }

    Span reach(Span own) {
      int start = own.start();
      if (start > 0 && (role() == FrameNeeds.Role.LOWER || order.edge().hasOffset())) {
        InternalRow bound = order.boundOf(chunks.get(start).first());
        int earlierLeader = leader[start - 1];
        while (start > 0 && order.compare(lasts[start - 1], bound) >= 0) {
          start--;
        }
        if (order.compare(furthest[earlierLeader], bound) > 0) {
          start = Math.min(start, earlierLeader);
        }
      }
      int end = own.end();
      InternalRow bound = furthest[leader[end - 1]];
      while (role() != FrameNeeds.Role.LOWER
          && end < firsts.length
          && order.compare(firsts[end], bound) <= 0) {
        end++;
      }
      return new Span(start, end);
    }

    private InternalRow[] each(Function<Chunk, InternalRow> value) {
      return chunks.stream().map(value).toArray(InternalRow[]::new);
    }
  }
}
