package io.unskew.decision;

import java.util.Locale;

/** A way of dividing hot rows. A rewrite uses one or more. */
public enum Technique {
  MAP_RANGES,
  ROW_HASH,
  ROW_RANGES,
  REPLICATED_SIDE,
  TILES,
  MATCH_PASS,
  DISTINCT_KEYS,
  SALTED_AGGREGATE,
  VALUE_HASH,
  PARALLEL_SELECTION,
  TREE_MERGE,
  ATTACHED_AGGREGATE,
  ORDER_RANGES,
  SERIAL_CARRY,
  SORTED_RUNS,
  HOT_VALUES,
  UNMATCHED_APART,
  SIZED_FILES,
  FINER_TASKS,
  GROUPS_APART,
  SPREAD_ROWS,
  AHEAD_OF_COALESCE,
  BAND_INDEX,
  NEAREST_MATCHES,
  MOVING_FRAMES,
  UNBOXED_VALUES,
  RESTORED_LAYOUT;

  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
