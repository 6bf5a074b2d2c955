package io.unskew.window;

import java.io.Serializable;
import java.util.List;

/**
 * All that one task needs to evaluate its range.
 *
 * @param blocks the chunks to read, in order: borrowed ones, its own, and borrowed ones again
 * @param borrowedBefore the rows to evaluate and drop before its own
 * @param keyRows the rows of the whole key
 * @param seeds for each running function, its state before the first block
 * @param results for each running function, the state that all its own rows share, or null
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record RangePlan(
    List<Block> blocks,
    int borrowedBefore,
    int ownRows,
    int keyRows,
    Object[][] seeds,
    Object[][] results)
    implements Serializable {

  record Block(int piece, int index) implements Serializable {}
}
