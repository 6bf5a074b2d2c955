package io.unskew.exec.join;

import static io.unskew.compat.Exprs.concat;

import io.unskew.compat.Exprs;
import java.io.Serializable;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.codegen.GeneratePredicate;
import org.apache.spark.sql.execution.RowIterator;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** Joins the rows of one task, and returns them in the order in which Spark's own operator does. */
final class BandJoin extends RowIterator {
  /** What becomes of a streamed row. */
  enum Kind {
    INNER,
    OUTER,
    SEMI,
    ANTI,
    EXISTENCE
  }

  /**
   * A join, without its inputs.
   *
   * @param marksMatches whether the buffered rows that have a match are noted
   */
  record Spec(
      Kind kind,
      boolean marksMatches,
      Band band,
      Expression condition,
      List<Attribute> streamed,
      List<Attribute> buffered,
      List<Attribute> output)
      implements Serializable {}

  private final Spec spec;
  private final Iterator<InternalRow> streamed;
  private final BufferedSide buffered;
  private final BandMatcher matcher;
  private final IndexMemory memory;
  private final UnsafeProjection result;
  private final JoinedRow joined = new JoinedRow();
  private final InternalRow nulls;
  private final InternalRow exists = new GenericInternalRow(1);
  private @Nullable InternalRow row;
  private boolean isWaiting;
  private boolean isMatching;
  private boolean hasMatch;

  BandJoin(
      Spec spec, Iterator<InternalRow> streamed, Function<IndexMemory, BufferedSide> buffered) {
    this.spec = spec;
    this.streamed = streamed;
    this.memory = new IndexMemory(TaskContext.get());
    this.buffered = buffered.apply(memory);
    List<Attribute> pair = Exprs.nullable(concat(spec.streamed(), spec.buffered()));
    // Sharing repeated parts would evaluate them ahead of the tests that guard them.
    BasePredicate condition = GeneratePredicate.generate(Exprs.bind(spec.condition(), pair), false);
    condition.initialize(TaskContext.getPartitionId());
    this.matcher =
        new BandMatcher(spec.band().boundTo(spec.streamed(), spec.buffered()), condition, memory);
    this.result =
        Exprs.projection(spec.output(), spec.kind() == Kind.EXISTENCE ? spec.output() : pair);
    this.nulls = new GenericInternalRow(pair.size());
  }

  @Override
  public boolean advanceNext() {
    while (!(isMatching && continueMatching())) {
      if (!isWaiting) {
        boolean needsMatch = spec.kind() == Kind.INNER || spec.kind() == Kind.SEMI;
        row =
            !(needsMatch && buffered.isExhausted()) && streamed.hasNext() ? streamed.next() : null;
        isWaiting = true;
      }
      InternalRow unmatched = spec.marksMatches() ? buffered.nextUnmatched(row) : null;
      if (unmatched != null) {
        joined.apply(new GenericInternalRow(spec.streamed().size()), unmatched);
        return true;
      } else if (row == null) {
        memory.releaseAll();
        buffered.close();
        return false;
      }
      matcher.open(row, buffered.rowsFor(row), testsExistence());
      joined.withLeft(row);
      isWaiting = false;
      isMatching = true;
      hasMatch = false;
    }
    return true;
  }

  /** Whether the streamed row gives one more result. */
  private boolean continueMatching() {
    InternalRow match = matcher.next();
    isMatching = match != null && !testsExistence();
    hasMatch |= match != null;
    if (match != null && spec.marksMatches()) {
      matcher.markMatched();
    }
    joined.withRight(match == null ? nulls : match);
    return switch (spec.kind()) {
      case INNER, SEMI -> match != null;
      case OUTER -> match != null || !hasMatch;
      case ANTI -> match == null;
      case EXISTENCE -> {
        exists.setBoolean(0, hasMatch);
        joined.withRight(exists);
        yield true;
      }
    };
  }

  private boolean testsExistence() {
    return spec.kind() != Kind.INNER && spec.kind() != Kind.OUTER;
  }

  @Override
  public InternalRow getRow() {
    return result.apply(joined);
  }
}
