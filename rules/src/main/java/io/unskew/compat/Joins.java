package io.unskew.compat;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.option;
import static io.unskew.compat.Scala.seq;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.optimizer.BuildLeft$;
import org.apache.spark.sql.catalyst.optimizer.BuildRight$;
import org.apache.spark.sql.catalyst.optimizer.BuildSide;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.MergeRows;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec;
import org.apache.spark.sql.execution.joins.HashJoin;
import org.apache.spark.sql.execution.joins.HashJoin$;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import scala.collection.Iterator;

/** Spark's join types and shuffled join operators, from Java. */
public final class Joins {
  public static final JoinType INNER = Inner$.MODULE$;
  public static final JoinType LEFT_OUTER = LeftOuter$.MODULE$;
  public static final JoinType RIGHT_OUTER = RightOuter$.MODULE$;
  public static final JoinType FULL_OUTER = FullOuter$.MODULE$;
  public static final JoinType LEFT_SEMI = LeftSemi$.MODULE$;
  public static final JoinType LEFT_ANTI = LeftAnti$.MODULE$;

  /** How the two sides of one task are matched. */
  public enum Method {
    HASH_LEFT,
    HASH_RIGHT,
    SORT
  }

  private Joins() {}

  /** Semi, anti and existence joins, which return each left row at most once. */
  public static boolean testsExistence(JoinType type) {
    return type.equals(LEFT_SEMI) || type.equals(LEFT_ANTI) || type instanceof ExistenceJoin;
  }

  public static boolean keepsUnmatchedLeft(JoinType type) {
    return type.equals(LEFT_OUTER) || type.equals(FULL_OUTER);
  }

  public static boolean keepsUnmatchedRight(JoinType type) {
    return type.equals(RIGHT_OUTER) || type.equals(FULL_OUTER);
  }

  /**
   * Whether these are the target rows of a MERGE that must fail if one of them matches twice. Spark
   * counts the matches within each task, so such a row may not be replicated.
   */
  public static boolean isMergeTarget(SparkPlan side) {
    return Plans.output(side).stream().anyMatch(column -> column.name().equals(MergeRows.ROW_ID()));
  }

  /** Joins partition i of one child with partition i of the other, however they are laid out. */
  public static SparkPlan zip(
      Method method,
      JoinType type,
      List<Expression> leftKeys,
      List<Expression> rightKeys,
      Optional<Expression> condition,
      SparkPlan left,
      SparkPlan right) {
    if (method == Method.SORT) {
      return new SortMergeJoinExec(
          seq(leftKeys),
          seq(rightKeys),
          type,
          option(condition),
          Plans.sorted(Exprs.ascending(leftKeys), left),
          Plans.sorted(Exprs.ascending(rightKeys), right),
          true);
    }
    return new ShuffledHashJoinExec(
        seq(leftKeys),
        seq(rightKeys),
        type,
        builtSide(method),
        option(condition),
        left,
        right,
        true);
  }

  /** The same join by hash, over children that need not be sorted. */
  public static SparkPlan hashed(
      SortMergeJoinExec join, Method method, SparkPlan left, SparkPlan right) {
    return new ShuffledHashJoinExec(
        join.leftKeys(),
        join.rightKeys(),
        join.joinType(),
        builtSide(method),
        join.condition(),
        left,
        right,
        join.isSkewJoin());
  }

  private static BuildSide builtSide(Method method) {
    return method == Method.HASH_LEFT ? BuildLeft$.MODULE$ : BuildRight$.MODULE$;
  }

  /** Whether the join returns NULLs for this side where a row of the other has no match. */
  public static boolean padsWithNulls(BaseJoinExec join, SparkPlan side) {
    return side == join.left()
        ? keepsUnmatchedRight(join.joinType())
        : keepsUnmatchedLeft(join.joinType());
  }

  public static Method methodOf(BaseJoinExec join) {
    if (join instanceof ShuffledHashJoinExec hashed) {
      return hashed.buildSide().equals(BuildLeft$.MODULE$) ? Method.HASH_LEFT : Method.HASH_RIGHT;
    }
    return Method.SORT;
  }

  /**
   * Whether the join returns the matches of one left row after another, or those of a right row.
   */
  public static boolean streamsLeft(BaseJoinExec join) {
    if (join instanceof HashJoin hashed) {
      return !hashed.buildSide().equals(BuildLeft$.MODULE$);
    } else if (join instanceof BroadcastNestedLoopJoinExec loop) {
      return !loop.buildSide().equals(BuildLeft$.MODULE$);
    }
    return !join.joinType().equals(RIGHT_OUTER);
  }

  /** Rows of one side as the result of an outer join, with NULLs for the other. */
  public static SparkPlan padded(List<Attribute> result, SparkPlan side) {
    return Plans.project(
        result.stream()
            .<NamedExpression>map(column ->
                side.outputSet().contains(column)
                    ? column
                    : Exprs.aliasAs(new Literal(null, column.dataType()), column))
            .toList(),
        side);
  }

  /** The side whose rows the join goes through once. */
  public static SparkPlan streamed(BaseJoinExec join) {
    return streamsLeft(join) ? join.left() : join.right();
  }

  /** The side that the join searches for each streamed row. */
  public static SparkPlan buffered(BaseJoinExec join) {
    return streamsLeft(join) ? join.right() : join.left();
  }

  /** Whether a buffered row is returned, or not, by whether any streamed row matches it. */
  public static boolean tracksBuffered(BaseJoinExec join) {
    return padsWithNulls(join, streamed(join))
        || (testsExistence(join.joinType()) && !streamsLeft(join));
  }

  /** Spark packs small integer keys into one long. */
  public static List<Expression> hashTableKeys(List<Expression> keys) {
    return list(HashJoin$.MODULE$.rewriteKeyExpr(seq(keys)));
  }

  public static Iterator<InternalRow> rowsOf(HashedRelation table, InternalRow key) {
    Iterator<InternalRow> rows = table.get(key);
    return rows == null ? Scala.iterator(List.of()) : rows;
  }
}
