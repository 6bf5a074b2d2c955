package io.unskew.rewrite.join;

import static io.unskew.compat.Scala.optional;

import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.decision.Technique;
import io.unskew.rewrite.Pieces;
import io.unskew.rewrite.RewriteContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;

/**
 * The join of a MERGE whose source is hot. Spark counts the matches of a target row within one
 * task, so all rows that can match meet there. But a hot key has no target row, or the MERGE would
 * fail, and its rows stay in their pieces.
 *
 * <pre>
 *   Join(T, S)  =>  Join(T, gather(Si SEMI JOIN keys of T)),  Si ANTI JOIN keys of T
 * </pre>
 */
final class UnmatchedApart {
  private UnmatchedApart() {}

  static Pieces apply(RewriteContext context, BaseJoinExec join, JoinSide target, JoinSide source) {
    Supplier<Pieces> targetRows = target.rows().share(context);
    Supplier<Pieces> sourceRows = source.rows().share(context);
    Function<JoinType, Pieces> probe =
        type ->
            new Tiles(
                    new JoinSide(sourceRows.get(), source.keys()),
                    MatchPass.distinctKeys(new JoinSide(targetRows.get(), target.keys())))
                .join(context, type, Optional.empty());
    JoinSide mayMatch = new JoinSide(probe.apply(Joins.LEFT_SEMI).gathered(context), source.keys());
    List<Pieces> parts = new ArrayList<>();
    parts.add(
        new Tiles(new JoinSide(targetRows.get(), target.keys()), mayMatch)
            .join(Joins.Method.SORT, join.joinType(), optional(join.condition())));
    List<Attribute> output = Plans.output((SparkPlan) join);
    if (Joins.keepsUnmatchedRight(join.joinType())) {
      Pieces unmatched = probe.apply(Joins.LEFT_ANTI);
      parts.add(unmatched.with(Joins.padded(output, unmatched.plan())));
    }
    Pieces all = Pieces.concat(output, parts);
    return source.rows().isWhole()
        ? all
        : all.dividedBy(Technique.UNMATCHED_APART, source.rows().counts());
  }
}
