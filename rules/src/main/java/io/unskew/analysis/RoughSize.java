package io.unskew.analysis;

import static io.unskew.compat.Scala.optional;

import io.unskew.compat.Plans;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;

/** The size of a plan's largest input, where nothing better is known than Spark's statistics. */
public record RoughSize(double rows, double bytes) {
  public static RoughSize of(SparkPlan plan) {
    if (plan.children().nonEmpty()) {
      return Plans.children(plan).stream()
          .map(RoughSize::of)
          .reduce((one, other) ->
              new RoughSize(Math.max(one.rows, other.rows), Math.max(one.bytes, other.bytes)))
          .orElseThrow();
    }
    Optional<Statistics> totals =
        plan instanceof QueryStageExec stage
            ? optional(stage.computeStats())
            : optional(plan.logicalLink()).map(link -> link.collectLeaves().head().stats());
    double bytes = totals.map(known -> known.sizeInBytes().doubleValue()).orElse(0.0);
    return new RoughSize(
        totals
            .flatMap(known -> optional(known.rowCount()))
            .map(Number::doubleValue)
            .orElse(bytes / Math.max(1, plan.schema().defaultSize())),
        bytes);
  }
}
