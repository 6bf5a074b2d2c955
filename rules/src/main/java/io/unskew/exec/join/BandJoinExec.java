package io.unskew.exec.join;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.compat.PlanNode;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import io.unskew.exec.PieceFunction;
import io.unskew.exec.PieceRDD;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;

/**
 * Stands in for any of Spark's join operators, and compares only the pairs within a {@link Band}.
 * It reads the same children, and returns the same rows in the same tasks and the same order.
 */
public final class BandJoinExec extends PlanNode {
  private final transient BaseJoinExec join;
  private final transient Band band;
  private final transient SQLMetric outputRows;

  public BandJoinExec(BaseJoinExec join, Band band) {
    this(join, band, List.of(join.left(), join.right()));
  }

  private BandJoinExec(BaseJoinExec join, Band band, List<SparkPlan> children) {
    super(
        "[%s], [%s], %s, %s"
            .formatted(
                Exprs.names(list(join.leftKeys())),
                Exprs.names(list(join.rightKeys())),
                join.joinType(),
                join.condition().get()),
        Plans.output((SparkPlan) join),
        children);
    this.join = join;
    this.band = band;
    this.outputRows = SQLMetrics.createMetric(join.left().sparkContext(), "number of output rows");
  }

  @Override
  public RDD<InternalRow> doExecute() {
    boolean streamsLeft = Joins.streamsLeft(join);
    RDD<InternalRow> streamed = children().apply(streamsLeft ? 0 : 1).execute();
    SparkPlan buffered = children().apply(streamsLeft ? 1 : 0);
    BandJoin.Spec spec = spec();
    List<Expression> streamedKeys =
        bound(list(streamsLeft ? join.leftKeys() : join.rightKeys()), spec.streamed());
    List<Expression> bufferedKeys =
        bound(list(streamsLeft ? join.rightKeys() : join.leftKeys()), spec.buffered());
    RDD<InternalRow> rows;
    if (join instanceof SortMergeJoinExec) {
      rows =
          PieceRDD.zip(
              streamed,
              buffered.execute(),
              merged(spec, streamedKeys, bufferedKeys, list(children())));
    } else if (join instanceof ShuffledHashJoinExec hashed) {
      rows =
          PieceRDD.zip(streamed, buffered.execute(), hashed(spec, streamedKeys, forTasks(hashed)));
    } else if (join instanceof BroadcastHashJoinExec) {
      rows = probed(spec, streamedKeys, buffered.executeBroadcast()).over(streamed);
    } else if (join instanceof BroadcastNestedLoopJoinExec) {
      rows = new BroadcastLoop(spec, buffered.executeBroadcast()).over(streamed, join);
    } else {
      rows = crossed(spec, streamed, buffered.execute());
    }
    return counted(outputRows).over(rows);
  }

  private BandJoin.Spec spec() {
    JoinType type = join.joinType();
    BandJoin.Kind kind =
        Joins.padsWithNulls(join, Joins.buffered(join)) ? BandJoin.Kind.OUTER : BandJoin.Kind.INNER;
    boolean testsStreamed = Joins.testsExistence(type) && Joins.streamsLeft(join);
    if (testsStreamed) {
      kind =
          type instanceof ExistenceJoin
              ? BandJoin.Kind.EXISTENCE
              : type.equals(Joins.LEFT_SEMI) ? BandJoin.Kind.SEMI : BandJoin.Kind.ANTI;
    }
    return new BandJoin.Spec(
        kind,
        Joins.tracksBuffered(join),
        band,
        join.condition().get(),
        Plans.output(Joins.streamed(join)),
        Plans.output(Joins.buffered(join)),
        Joins.testsExistence(type) && !testsStreamed ? List.of() : list(output()));
  }

  private static List<Expression> bound(List<Expression> keys, List<Attribute> columns) {
    return keys.stream().map(key -> Exprs.bind(key, columns)).toList();
  }

  private static PieceRDD.Body merged(
      BandJoin.Spec spec,
      List<Expression> streamedKeys,
      List<Expression> bufferedKeys,
      List<SparkPlan> inputs) {
    return (task, open) ->
        new BandJoin(
                spec,
                open.apply(0),
                memory -> new SortedSide(open.apply(1), streamedKeys, bufferedKeys, memory, inputs))
            .toScala();
  }

  private static PieceRDD.Body hashed(
      BandJoin.Spec spec, List<Expression> streamedKeys, ShuffledHashJoinExec builder) {
    return (task, open) ->
        new BandJoin(
                spec,
                open.apply(0),
                memory -> new HashedSide(builder.buildHashedRelation(open.apply(1)), streamedKeys))
            .toScala();
  }

  /** Spark makes an operator's metrics on first use, which a task cannot do. */
  private static ShuffledHashJoinExec forTasks(ShuffledHashJoinExec join) {
    join.longMetric("buildTime");
    return join;
  }

  private static PieceFunction probed(
      BandJoin.Spec spec, List<Expression> streamedKeys, Broadcast<HashedRelation> table) {
    return (task, rows) ->
        new BandJoin(
                spec, rows, memory -> new HashedSide(table.value().asReadOnlyCopy(), streamedKeys))
            .toScala();
  }

  private static RDD<InternalRow> crossed(
      BandJoin.Spec spec, RDD<InternalRow> left, RDD<InternalRow> right) {
    int columns = right.getNumPartitions();
    List<List<PieceRDD.Source>> tiles =
        IntStream.range(0, left.getNumPartitions() * columns)
            .mapToObj(tile ->
                List.of(
                    new PieceRDD.Source(0, tile / columns), new PieceRDD.Source(1, tile % columns)))
            .toList();
    return new PieceRDD(
        List.of(left, right),
        tiles,
        (task, open) ->
            new BandJoin(spec, open.apply(0), memory -> BufferedSide.of(open.apply(1))).toScala());
  }

  private static PieceFunction counted(SQLMetric count) {
    return (task, rows) ->
        rows.map(row -> {
          count.add(1L);
          return row;
        });
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return Scala.map(Map.of("numOutputRows", outputRows));
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new BandJoinExec(join, band, children);
  }
}
