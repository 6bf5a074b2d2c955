package io.unskew.analysis;

import io.unskew.cost.OperatorCosts;

/**
 * An estimate of what one of Spark's tasks gets from its source.
 *
 * @param elements the rows that an explosion makes of them; 0 if nothing is known of that
 * @param nanos what it takes to produce them
 */
public record TaskLoad(double rows, double bytes, double elements, double nanos) {
  public static final TaskLoad EMPTY = new TaskLoad(0, 0, 0, 0);

  /** Rows that are only read. */
  public static TaskLoad of(double rows, double bytes, double elements) {
    return new TaskLoad(
        rows, bytes, elements, rows * OperatorCosts.READ + bytes * OperatorCosts.READ_BYTE);
  }

  public TaskLoad plus(TaskLoad other) {
    return new TaskLoad(
        rows + other.rows, bytes + other.bytes, elements + other.elements, nanos + other.nanos);
  }

  public TaskLoad times(double factor) {
    return new TaskLoad(rows * factor, bytes * factor, elements * factor, nanos * factor);
  }
}
