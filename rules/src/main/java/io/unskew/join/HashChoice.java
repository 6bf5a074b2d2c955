package io.unskew.join;

import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.split.Split;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.JoinType;

/** Which side of a join, if any, a task should hold in a hash table, to spare both their sorts. */
final class HashChoice {
  /** A hash table cannot spill, so one is built only from rows known to be this small. */
  private static final double MAX_HASHED_BYTES = 16 << 20;

  private HashChoice() {}

  static boolean fits(Split split, double bytes, List<Expression> keys) {
    return split.mayHash()
        && bytes <= MAX_HASHED_BYTES
        && keys.stream().allMatch(key -> Exprs.isBinaryStable(key.dataType()));
  }

  /** Hashing a side whose unmatched rows are kept is no faster than sorting. */
  static Joins.Method of(
      Split split,
      JoinType type,
      List<Expression> rightKeys,
      Optional<Expression> condition,
      double leftBytes,
      double rightBytes) {
    boolean canHashLeft =
        fits(split, leftBytes, rightKeys)
            && !Joins.testsExistence(type)
            && !Joins.keepsUnmatchedLeft(type);
    boolean canHashRight =
        fits(split, rightBytes, rightKeys)
            && !Joins.keepsUnmatchedRight(type)
            && !(Joins.testsExistence(type) && readsUnderKey(condition, rightKeys));
    if (canHashLeft && (!canHashRight || leftBytes < rightBytes)) {
      return Joins.Method.HASH_LEFT;
    }
    return canHashRight ? Joins.Method.HASH_RIGHT : Joins.Method.SORT;
  }

  /**
   * In {@code a % 3 = b % 3 AND b > a}, rows with equal keys do not match alike. The hash join of
   * early patches keeps only one of them (SPARK-52873).
   */
  private static boolean readsUnderKey(Optional<Expression> condition, List<Expression> keys) {
    return condition.isPresent()
        && keys.stream()
            .filter(key -> !(key instanceof Attribute))
            .anyMatch(key -> !key.references().intersect(condition.get().references()).isEmpty());
  }
}
