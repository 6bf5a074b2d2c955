package io.unskew.rewrite.join;

import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.cost.Slots;
import io.unskew.rewrite.RewriteContext;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;

/**
 * Which side of a join, if any, a task should hold in a hash table, to spare both their sorts. A
 * hash table cannot spill, so one is built only from rows whose size was measured.
 */
public final class HashChoice {
  private static final double MAX_HASHED_BYTES = 16 << 20;

  /** A table with its index takes up to this many times the bytes of its rows. */
  private static final double TABLE_OVERHEAD = 4;

  private HashChoice() {}

  /** The most bytes of rows for one table, if every core holds one for each join of the region. */
  public static double limit(SparkPlan region) {
    double tables = Math.max(1, Plans.count(region, Plans::isShuffledJoin));
    return Math.min(
        MAX_HASHED_BYTES, Slots.bytesPerTask(region.sparkContext()) / TABLE_OVERHEAD / tables);
  }

  /** Whether a side is worth measuring: it looks the smaller, or is the only one to hash. */
  public static boolean mayHash(BaseJoinExec join, SparkPlan side) {
    SparkPlan other = side == join.left() ? join.right() : join.left();
    boolean isOnlyChoice =
        Joins.testsExistence(join.joinType())
            ? side == join.right() && join.condition().isEmpty()
            : Joins.padsWithNulls(join, side) && !Joins.padsWithNulls(join, other);
    return isOnlyChoice || Joins.isMergeTarget(side) || plannedBytes(side) <= plannedBytes(other);
  }

  private static double plannedBytes(SparkPlan node) {
    if (node.logicalLink().isDefined()) {
      return node.logicalLink().get().stats().sizeInBytes().doubleValue();
    }
    return node.children().isEmpty() ? 0 : plannedBytes(node.children().head());
  }

  static boolean fits(RewriteContext context, double bytes, List<Expression> keys) {
    return bytes < context.hashBytes()
        && keys.stream().allMatch(key -> Exprs.isBinaryStable(key.dataType()));
  }

  /**
   * Hashing a side whose unmatched rows are kept is no faster than sorting. A table returns a key's
   * rows last first, so a search that stops at its first match could go through all of them.
   */
  static Joins.Method of(
      RewriteContext context,
      JoinType type,
      List<Expression> rightKeys,
      Optional<Expression> condition,
      double leftBytes,
      double rightBytes) {
    boolean canHashLeft =
        fits(context, leftBytes, rightKeys)
            && !Joins.testsExistence(type)
            && !Joins.keepsUnmatchedLeft(type);
    boolean canHashRight =
        fits(context, rightBytes, rightKeys)
            && !Joins.keepsUnmatchedRight(type)
            && !(Joins.testsExistence(type) && condition.isPresent());
    if (canHashLeft && (!canHashRight || leftBytes < rightBytes)) {
      return Joins.Method.HASH_LEFT;
    }
    return canHashRight ? Joins.Method.HASH_RIGHT : Joins.Method.SORT;
  }
}
