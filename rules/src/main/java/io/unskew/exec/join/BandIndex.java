package io.unskew.exec.join;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/**
 * Finds the buffered rows within a streamed row's limits. The rows are sorted by the first bound's
 * key, and are the leaves of a binary tree. A node holds, for each bound, the key below it that is
 * likeliest to pass, so a search skips every subtree in which some bound fails for all rows.
 *
 * <p>That serves a point in a band, an interval around a point, overlapping intervals and two
 * unrelated inequalities alike.
 */
final class BandIndex {
  private final Bound[] bounds;
  private final List<Comparator<Object>> orders;
  private final List<InternalRow> rows;
  private final int[] positions;

  /** The first leaf. Node n has the children 2n and 2n + 1. */
  private final int leaves;

  /** By bound and node. NULL passes any limit. */
  private final @Nullable Object[][] likeliest;

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Entry(int position, @Nullable Object[] keys) {}

  private BandIndex(Band band, List<InternalRow> rows, List<Entry> entries) {
    this.bounds = band.bounds().toArray(Bound[]::new);
    this.orders = band.bounds().stream().map(Bound::order).toList();
    this.rows = rows;
    Comparator<@Nullable Object> byFirst = Comparator.nullsFirst(orders.get(0));
    entries.sort((a, b) -> byFirst.compare(a.keys()[0], b.keys()[0]));
    this.positions = entries.stream().mapToInt(Entry::position).toArray();
    this.leaves = Integer.highestOneBit(Math.max(1, 2 * positions.length - 1));
    this.likeliest = new Object[bounds.length][leaves + positions.length];
    for (int bound = 0; bound < bounds.length; bound++) {
      @Nullable Object[] tree = likeliest[bound];
      Comparator<@Nullable Object> order = Comparator.nullsFirst(orders.get(bound));
      for (int leaf = 0; leaf < positions.length; leaf++) {
        tree[leaves + leaf] = entries.get(leaf).keys()[bound];
      }
      // A search never visits a node that reaches past the last row.
      for (int node = tree.length / 2 - 1; node > 0; node--) {
        tree[node] =
            tree[2 * node + (order.compare(tree[2 * node], tree[2 * node + 1]) <= 0 ? 0 : 1)];
      }
    }
  }

  /** Null if a row raises an error. */
  static @Nullable BandIndex of(Band band, List<InternalRow> rows) {
    List<Entry> entries = new ArrayList<>(rows.size());
    for (int position = 0; position < rows.size(); position++) {
      @Nullable Object[] keys = band.keysOf(rows.get(position));
      if (keys == null) {
        return null;
      } else if (!band.rulesOut(keys)) {
        entries.add(new Entry(position, keys));
      }
    }
    return new BandIndex(band, rows, entries);
  }

  /** All rows, in Spark's order. */
  List<InternalRow> rows() {
    return rows;
  }

  /** The leaf to start a search from. */
  int end() {
    return positions.length;
  }

  int positionOf(int leaf) {
    return positions[leaf];
  }

  boolean tieInFirstKey(int leaf, int other) {
    return orders.get(0).compare(likeliest[0][leaves + leaf], likeliest[0][leaves + other]) == 0;
  }

  /** The last leaf before the given one that is within the limits, or -1. */
  int previous(int before, @Nullable Object[] limits) {
    if (before == 0) {
      return -1;
    }
    int node = widestEndingAt(leaves + before - 1);
    while (true) {
      if (mayPass(node, limits)) {
        if (node >= leaves) {
          return node - leaves;
        }
        node = 2 * node + 1;
      } else if (Integer.bitCount(node) == 1) {
        return -1;
      } else {
        node = widestEndingAt(node - 1);
      }
    }
  }

  /** Climbs while the node is a right child. */
  private static int widestEndingAt(int node) {
    return Math.max(1, node >> Integer.numberOfTrailingZeros(~node));
  }

  private boolean mayPass(int node, @Nullable Object[] limits) {
    for (int bound = 0; bound < bounds.length; bound++) {
      Object key = likeliest[bound][node];
      if (key != null
          && limits[bound] != null
          && !bounds[bound].passes(orders.get(bound).compare(key, limits[bound]))) {
        return false;
      }
    }
    return true;
  }
}
