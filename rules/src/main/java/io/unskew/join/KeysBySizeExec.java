package io.unskew.join;

import static io.unskew.compat.Scala.seq;

import io.unskew.compat.PlanNode;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import io.unskew.exec.PieceFunction;
import io.unskew.exec.PieceRDD;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Keeps either the keys that have few rows, or all the others. Its input is sorted by the keys. */
final class KeysBySizeExec extends PlanNode {
  enum Kept {
    SMALL,
    LARGE
  }

  /** A key is small if it has at most {@code mostRows} rows. */
  record Choice(List<SortOrder> byKey, int mostRows, Kept kept) implements Serializable {}

  private final Choice choice;

  KeysBySizeExec(Choice choice, SparkPlan sorted) {
    super(sorted);
    this.choice = choice;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return PieceRDD.map(child().execute(), filter(choice, Plans.output(this)));
  }

  private static PieceFunction filter(Choice choice, List<Attribute> columns) {
    return (piece, rows) -> rows.nonEmpty() ? new Filter(rows, choice, columns) : rows;
  }

  @Override
  public scala.collection.immutable.List<SortOrder> outputOrdering() {
    return seq(choice.byKey());
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new KeysBySizeExec(choice, children.get(0));
  }

  @Override
  protected String describe() {
    return (choice.kept() == Kept.SMALL ? "at most " : "more than ") + choice.mostRows() + " rows";
  }

  /** Holds a key's rows back until it is known which kind the key is. */
  private static final class Filter extends AbstractIterator<InternalRow> {
    private final Iterator<InternalRow> rows;
    private final Choice choice;
    private final Comparator<InternalRow> byKey;
    private final Deque<InternalRow> held = new ArrayDeque<>();
    private final Deque<InternalRow> ready = new ArrayDeque<>();
    private @Nullable InternalRow firstOfKey;
    private long rowsOfKey;

    Filter(Iterator<InternalRow> rows, Choice choice, List<Attribute> columns) {
      this.rows = rows;
      this.choice = choice;
      this.byKey = RowOrdering.create(Scala.seq(choice.byKey()), Scala.seq(columns));
    }

    @Override
    public boolean hasNext() {
      while (ready.isEmpty() && rows.hasNext()) {
        InternalRow row = rows.next().copy();
        if (firstOfKey == null || byKey.compare(firstOfKey, row) != 0) {
          release(Kept.SMALL);
          firstOfKey = row;
          rowsOfKey = 0;
        }
        held.add(row);
        if (++rowsOfKey > choice.mostRows()) {
          release(Kept.LARGE);
        }
      }
      if (ready.isEmpty()) {
        release(Kept.SMALL);
      }
      return !ready.isEmpty();
    }

    @Override
    public InternalRow next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      return ready.remove();
    }

    private void release(Kept kind) {
      for (InternalRow row = held.poll(); row != null; row = held.poll()) {
        if (kind == choice.kept()) {
          ready.add(row);
        }
      }
    }
  }
}
