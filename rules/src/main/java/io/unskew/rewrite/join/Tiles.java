package io.unskew.rewrite.join;

import io.unskew.compat.Joins;
import io.unskew.rewrite.Pieces;
import io.unskew.rewrite.RewriteContext;
import java.util.Arrays;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Every pair of a left and a right piece of the same hot partition, one task each. Two rows meet in
 * exactly one tile, so the tiles' inner joins add up to the whole inner join.
 */
public final class Tiles {
  private final JoinSide left;
  private final JoinSide right;
  private final int[] counts;
  private final int[] leftPieces;
  private final int[] rightPieces;

  public Tiles(JoinSide left, JoinSide right) {
    this.left = left;
    this.right = right;
    this.counts = counts(left.rows(), right.rows());
    this.leftPieces = new int[Arrays.stream(counts).sum()];
    this.rightPieces = new int[leftPieces.length];
    int[] leftStarts = left.rows().starts();
    int[] rightStarts = right.rows().starts();
    int tile = 0;
    for (int hot = 0; hot < counts.length; hot++) {
      int columns = right.rows().counts()[hot];
      for (int i = 0; i < counts[hot]; i++, tile++) {
        leftPieces[tile] = leftStarts[hot] + i / columns;
        rightPieces[tile] = rightStarts[hot] + i % columns;
      }
    }
  }

  static int[] counts(Pieces left, Pieces right) {
    int[] counts = new int[left.counts().length];
    Arrays.setAll(counts, hot -> left.counts()[hot] * right.counts()[hot]);
    return counts;
  }

  /** For each tile, its left piece. */
  int[] leftPieces() {
    return leftPieces;
  }

  /** Joins each tile by hash if a side is small enough, so that the other needs no sort. */
  public Pieces join(RewriteContext context, JoinType type, Optional<Expression> condition) {
    Joins.Method method =
        HashChoice.of(
            context,
            type,
            right.keys(),
            condition,
            left.rows().largestBytes(),
            right.rows().largestBytes());
    return join(method, type, condition);
  }

  Pieces join(Joins.Method method, JoinType type, Optional<Expression> condition) {
    SparkPlan leftRows = left.rows().pick(leftPieces);
    SparkPlan rightRows = right.rows().pick(rightPieces);
    return left.rows()
        .reading(right.rows())
        .with(
            Joins.zip(method, type, left.keys(), right.keys(), condition, leftRows, rightRows),
            counts);
  }
}
