package io.unskew.exec;

import io.unskew.compat.PlanNode;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;

/** Reads the pieces of each hot partition one after the other, in one task. */
public final class ChainPiecesExec extends PlanNode {
  private final int[] counts;

  public ChainPiecesExec(int[] counts, SparkPlan child) {
    super(child);
    this.counts = counts;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    List<List<PieceRDD.Source>> sources = new ArrayList<>();
    int next = 0;
    for (int count : counts) {
      sources.add(
          IntStream.range(next, next + count).mapToObj(i -> new PieceRDD.Source(0, i)).toList());
      next += count;
    }
    return new PieceRDD<>(InternalRow.class, List.of(child().execute()), sources, chain(counts));
  }

  private static PieceRDD.Body<InternalRow> chain(int[] counts) {
    return (piece, open) -> new ChainedIterator<>(counts[piece], open);
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new ChainPiecesExec(counts, children.get(0));
  }

  @Override
  protected String describe() {
    return "pieces=" + counts.length;
  }
}
