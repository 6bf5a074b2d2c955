package io.unskew.exec;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;

/**
 * Sorted pieces. A chain is a run of consecutive pieces that hold one key, in order: each is a
 * range. Every other piece holds whole keys.
 *
 * @param rowsPerRange an estimate
 */
public record Ranges(List<Expression> keys, List<Chain> chains, long rowsPerRange) {
  /** The pieces from {@code start} up to, but not including, {@code end}. */
  public record Chain(int start, int end) implements Serializable {}
}
