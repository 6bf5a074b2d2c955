package io.unskew.exec;

import io.unskew.compat.PlanNode;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;

/** Moves hot rows to the pieces that a {@link Router} chooses. */
public final class ReshuffleExec extends PlanNode {
  private final String description;
  private final int destinations;
  private final transient Router router;
  private final transient scala.collection.immutable.Map<String, SQLMetric> metrics;

  public ReshuffleExec(String description, int destinations, Router router, SparkPlan child) {
    super(child);
    this.description = description;
    this.destinations = destinations;
    this.router = router;
    this.metrics = InnerShuffle.newMetrics(child.sparkContext());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return new InnerShuffle(child().execute(), output().size(), destinations, metrics, by(router))
        .read();
  }

  private static InnerShuffle.Writer by(Router router) {
    return (piece, rows) -> RoutedRows.of(rows, router.open(piece));
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return metrics;
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new ReshuffleExec(description, destinations, router, children.get(0));
  }

  @Override
  protected String describe() {
    return description + ", pieces=" + destinations;
  }
}
