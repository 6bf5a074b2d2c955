package io.unskew.exec.join;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/**
 * The buffered rows of one key. They are scanned, as Spark scans them, until that has taken about
 * as long as building an index would. So a key that is seldom asked for never pays for one.
 */
final class KeyRows {
  private static final int SCANS_BEFORE_INDEXING = 16;

  /** A search of the index takes as long as a scan of this many rows. */
  static final int FEW_ROWS = 32;

  private static final int BYTES_PER_ROW = 96;
  private static final int BYTES_PER_KEY = 56;

  private final Supplier<Iterator<InternalRow>> rows;
  private final BitSet matched = new BitSet(0);
  private long compared;
  private long nextAttempt = SCANS_BEFORE_INDEXING * FEW_ROWS;
  private @Nullable BandIndex index;

  KeyRows(Supplier<Iterator<InternalRow>> rows) {
    this.rows = rows;
  }

  Iterator<InternalRow> scan() {
    return rows.get();
  }

  void countComparison() {
    compared++;
  }

  long compared() {
    return compared;
  }

  /** The positions of the rows that had a match, if the join keeps the others. */
  BitSet matched() {
    return matched;
  }

  Iterator<InternalRow> unmatched() {
    int[] position = {0};
    return scan().filter(row -> !matched.get(position[0]++));
  }

  /** Null until an index pays, and for good if the rows do not fit or one raises an error. */
  @Nullable BandIndex index(Band band, IndexMemory memory) {
    if (compared >= nextAttempt) {
      int affordable = (int) Math.min(compared / SCANS_BEFORE_INDEXING, 1 << 29);
      int size = scan().take(affordable + 1).size();
      nextAttempt = size > affordable ? 2 * compared : Long.MAX_VALUE;
      if (size <= affordable && size >= FEW_ROWS) {
        index = build(band, memory);
      }
    }
    return index;
  }

  private @Nullable BandIndex build(Band band, IndexMemory memory) {
    List<InternalRow> copies = new ArrayList<>();
    long taken = 0;
    for (Iterator<InternalRow> all = scan(); all.hasNext(); ) {
      UnsafeRow row = (UnsafeRow) all.next();
      long bytes =
          row.getSizeInBytes() + BYTES_PER_ROW + (long) BYTES_PER_KEY * band.bounds().size();
      if (!memory.take(bytes)) {
        memory.giveBack(taken);
        return null;
      }
      taken += bytes;
      copies.add(row.copy());
    }
    BandIndex built = BandIndex.of(band, copies);
    memory.giveBack(built == null ? taken : 0);
    return built;
  }
}
