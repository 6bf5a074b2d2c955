package io.unskew.split;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Plans;
import java.util.List;
import org.apache.spark.sql.execution.SortExec;

/**
 * An ORDER BY over a single partition, for which Spark plans no exchange. The pieces are gathered
 * and sorted in one task, as they were; what is gained is all that runs below.
 */
public final class SortWhole extends Step {
  private static final double NANOS_PER_ROW = 250;

  private final SortExec sort;
  private final Step child;

  public SortWhole(SortExec sort, Step child) {
    super(sort, child.load().plusPerRow(NANOS_PER_ROW, NANOS_PER_ROW));
    this.sort = sort;
    this.child = child;
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    requireDeterministic();
    Spread input = child.split(split, wanted);
    Spread whole = input.isWhole() ? input : input.regroup(split, List.of(), split.whole());
    split.leftSerial(split.largestOfHot(load().rows()) * NANOS_PER_ROW);
    return whole.with(Plans.sorted(list(sort.sortOrder()), whole.plan()));
  }
}
