package io.unskew.exec.join;

import io.unskew.compat.Scala;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** Finds the matches of one streamed row after another, each in the order in which Spark does. */
final class BandMatcher {
  /** If more than one row in this many is within the limits, a scan is faster than sorting them. */
  private static final int WIDE = 4;

  /** After such a row, this many do not try the index. */
  private static final int SCANS_AFTER_WIDE = 16;

  private static final Iterator<InternalRow> NONE = Scala.iterator(List.of());

  private final Band band;
  private final BasePredicate condition;
  private final IndexMemory memory;
  private final JoinedRow pair = new JoinedRow();
  private KeyRows rows = new KeyRows(() -> NONE);
  private Iterator<InternalRow> scan = NONE;
  private List<InternalRow> indexed = List.of();
  private int[] found = new int[16];
  private int foundCount;
  private int nextFound;

  /** The rows before this position have failed the condition already. */
  private int firstUntested;

  private boolean areMatches;
  private int position;
  private int scansLeft;

  /** The condition reads the streamed columns and then the buffered ones. */
  BandMatcher(Band band, BasePredicate condition, IndexMemory memory) {
    this.band = band;
    this.condition = condition;
    this.memory = memory;
  }

  /** {@code onlyFirst} is true if no match after the first will be asked for. */
  void open(InternalRow streamed, @Nullable KeyRows ofKey, boolean onlyFirst) {
    pair.withLeft(streamed);
    scan = NONE;
    indexed = List.of();
    foundCount = 0;
    nextFound = 0;
    firstUntested = 0;
    areMatches = false;
    position = -1;
    if (ofKey == null) {
      return;
    }
    rows = ofKey;
    BandIndex index = ofKey.index(band, memory);
    if (index != null && scansLeft > 0) {
      scansLeft--;
      index = null;
    }
    @Nullable Object[] limits = index == null ? null : band.limitsOf(streamed);
    if (index == null || limits == null) {
      scan = ofKey.scan();
    } else if (!band.rulesOut(limits)) {
      indexed = index.rows();
      if (onlyFirst) {
        findFirst(index, limits);
      } else if (band.nearest() > 0) {
        findNearest(index, limits);
      } else {
        findAll(index, limits);
      }
      Arrays.sort(found, 0, foundCount);
    }
  }

  /** The next match, or null. */
  @Nullable InternalRow next() {
    while (nextFound < foundCount) {
      position = found[nextFound++];
      if (areMatches || (position >= firstUntested && matches(position))) {
        return indexed.get(position);
      }
    }
    while (scan.hasNext()) {
      InternalRow row = scan.next();
      position++;
      rows.countComparison();
      if (condition.eval(pair.withRight(row))) {
        return row;
      }
    }
    return null;
  }

  /** Notes that the row which was returned last has a match. */
  void markMatched() {
    rows.matched().set(position);
  }

  private void findAll(BandIndex index, @Nullable Object[] limits) {
    for (int leaf = index.previous(index.end(), limits);
        leaf >= 0;
        leaf = index.previous(leaf, limits)) {
      add(index.positionOf(leaf));
      if (foundCount > indexed.size() / WIDE) {
        foundCount = 0;
        scan = rows.scan();
        scansLeft = SCANS_AFTER_WIDE;
        return;
      }
    }
  }

  /** Spark's own scan goes along step by step, since it may stop long before the search would. */
  private void findFirst(BandIndex index, @Nullable Object[] limits) {
    int leaf = index.end();
    for (int scanned = 0; scanned < indexed.size(); scanned++) {
      int match = matches(scanned) ? scanned : -1;
      if (match < 0) {
        firstUntested = scanned + 1;
        leaf = index.previous(leaf, limits);
        if (leaf < 0) {
          return;
        } else if (!band.cannotFail()) {
          // A pair that Spark never gets to must raise no error, so these are tried in its order.
          add(index.positionOf(leaf));
        } else if (matches(index.positionOf(leaf))) {
          match = index.positionOf(leaf);
        }
      }
      if (match >= 0) {
        foundCount = 0;
        add(match);
        areMatches = true;
        return;
      }
    }
  }

  private void findNearest(BandIndex index, @Nullable Object[] limits) {
    areMatches = true;
    int values = 0;
    int latest = -1;
    for (int leaf = index.previous(index.end(), limits);
        leaf >= 0;
        leaf = index.previous(leaf, limits)) {
      boolean isNewValue = latest < 0 || !index.tieInFirstKey(leaf, latest);
      if (isNewValue && values == band.nearest()) {
        return;
      } else if (matches(index.positionOf(leaf))) {
        add(index.positionOf(leaf));
        values += isNewValue ? 1 : 0;
        latest = leaf;
      }
    }
  }

  private boolean matches(int at) {
    return condition.eval(pair.withRight(indexed.get(at)));
  }

  private void add(int at) {
    if (foundCount == found.length) {
      found = Arrays.copyOf(found, 2 * foundCount);
    }
    found[foundCount++] = at;
  }
}
