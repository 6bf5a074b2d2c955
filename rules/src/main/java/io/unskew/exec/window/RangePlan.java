package io.unskew.exec.window;

import java.io.Serializable;
import java.util.List;

/**
 * All that one task needs to evaluate its range.
 *
 * @param blocks the chunks to read, in order: borrowed ones, its own, and borrowed ones again
 * @param own where its own rows are among the rows of the blocks
 * @param unbroken the rows that follow each other in the key as they do here. Those outside are far
 *     away, and are read only for the values that an IGNORE NULLS offset reaches
 * @param keyRows the rows of the whole key
 * @param seeds for each running function, its state before the unbroken rows
 * @param results for each running function, the state that all its own rows share, or null
 * @param following for each moving frame that ends with the key, the state of the rows after the
 *     unbroken ones, or null
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record RangePlan(
    List<Block> blocks,
    Span own,
    Span unbroken,
    int keyRows,
    Object[][] seeds,
    Object[][] results,
    Object[][] following)
    implements Serializable {
  /** For a range whose rows an earlier range evaluates. */
  static final RangePlan NOTHING =
      new RangePlan(
          List.of(),
          new Span(0, 0),
          new Span(0, 0),
          0,
          new Object[0][],
          new Object[0][],
          new Object[0][]);

  record Block(int piece, int index, int rows) implements Serializable {}

  int borrowedRows() {
    return blocks.stream().mapToInt(Block::rows).sum() - own.size();
  }
}
