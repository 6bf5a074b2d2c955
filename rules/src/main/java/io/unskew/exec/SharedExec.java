package io.unskew.exec;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.PlanNode;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/**
 * Marks a plan that several branches read. They get one RDD, so that its shuffles run once. Spark
 * copies nodes until just before a stage runs, so the copy that is prepared is the one they read.
 */
public final class SharedExec extends PlanNode {
  private final int number;
  private final transient AtomicReference<SparkPlan> prepared;
  private transient @Nullable RDD<InternalRow> rows;

  public SharedExec(int number, SparkPlan child) {
    this(number, new AtomicReference<>(), child);
    prepared.set(this);
  }

  private SharedExec(int number, AtomicReference<SparkPlan> prepared, SparkPlan child) {
    super(String.valueOf(number), child);
    this.number = number;
    this.prepared = prepared;
  }

  public SparkPlan newReference() {
    return new ReuseExec("shared " + number, list(output()), prepared::get);
  }

  @Override
  public void doPrepare() {
    prepared.set(this);
  }

  @Override
  public synchronized RDD<InternalRow> doExecute() {
    if (rows == null) {
      rows = child().execute();
    }
    return rows;
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new SharedExec(number, prepared, children.get(0));
  }
}
