package io.unskew.exec.window;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * The rows of a frame that moves forwards, and their aggregate at a constant cost a row. The older
 * rows each have the state of the rows from there to a split, and the newer ones share one state.
 * So a frame is one merge, and once the older rows have all left, the newer ones take their place.
 */
final class FrameQueue {
  /** Adding up this many rows again takes no longer than keeping their states. */
  static final int SHORT_FRAME = 24;

  private static final Object[][] NO_STATES = new Object[0][];

  private final ResumableAggregate aggregate;
  private final List<InternalRow> rows = new ArrayList<>();
  private int first;
  private Object[][] older = NO_STATES;
  private Object[] newer = new Object[0];
  private int endOfNewer;

  FrameQueue(ResumableAggregate aggregate) {
    this.aggregate = aggregate;
  }

  int size() {
    return rows.size() - first;
  }

  void add(InternalRow row) {
    rows.add(row);
  }

  InternalRow peek() {
    return rows.get(first);
  }

  void remove() {
    if (++first >= older.length && first > rows.size() / 2) {
      dropRemoved();
    }
  }

  void clear() {
    first = rows.size();
    dropRemoved();
  }

  /** Leaves the state of all rows in the aggregate, by the steps that Spark takes. */
  void addUp() {
    aggregate.start(0);
    for (int i = first; i < rows.size(); i++) {
      aggregate.update(rows.get(i));
    }
  }

  /** The same, for a function whose states merge exactly. */
  void merge() {
    if (size() <= SHORT_FRAME) {
      addUp();
      return;
    } else if (first >= older.length) {
      ageAll();
    }
    if (endOfNewer < rows.size()) {
      aggregate.resume(0, newer);
      while (endOfNewer < rows.size()) {
        aggregate.update(rows.get(endOfNewer++));
      }
      newer = aggregate.state();
    }
    aggregate.resume(0, older[first]);
    aggregate.merge(newer);
  }

  private void ageAll() {
    dropRemoved();
    aggregate.start(0);
    newer = aggregate.state();
    endOfNewer = rows.size();
    older = new Object[rows.size()][];
    for (int i = older.length - 1; i >= 0; i--) {
      aggregate.start(0);
      aggregate.update(rows.get(i));
      aggregate.merge(i + 1 < older.length ? older[i + 1] : newer);
      older[i] = aggregate.state();
    }
  }

  private void dropRemoved() {
    rows.subList(0, first).clear();
    first = 0;
    older = NO_STATES;
  }
}
