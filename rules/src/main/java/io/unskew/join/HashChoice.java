package io.unskew.join;

import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.JoinType;

/** Which side of a join, if any, a task should hold in a hash table, to spare both their sorts. */
final class HashChoice {
  /** A hash table cannot spill, so one is built only from rows known to be this small. */
  private static final double MAX_HASHED_BYTES = 16 << 20;

  private HashChoice() {}

  static boolean fits(double bytes, List<Expression> keys) {
    return bytes <= MAX_HASHED_BYTES
        && keys.stream().allMatch(key -> Exprs.isBinaryStable(key.dataType()));
  }

  /** Hashing a side whose unmatched rows are kept is no faster than sorting. */
  static Joins.Method of(
      JoinType type, List<Expression> keys, double leftBytes, double rightBytes) {
    boolean canHashLeft =
        fits(leftBytes, keys) && !Joins.testsExistence(type) && !Joins.keepsUnmatchedLeft(type);
    boolean canHashRight = fits(rightBytes, keys) && !Joins.keepsUnmatchedRight(type);
    if (canHashLeft && (!canHashRight || leftBytes < rightBytes)) {
      return Joins.Method.HASH_LEFT;
    }
    return canHashRight ? Joins.Method.HASH_RIGHT : Joins.Method.SORT;
  }
}
