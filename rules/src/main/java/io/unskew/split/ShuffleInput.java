package io.unskew.split;

import static io.unskew.compat.Scala.optional;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Plans;
import io.unskew.exec.UnskewExec;
import io.unskew.stats.KeySampleExec;
import io.unskew.stats.Load;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.MapOutputStatistics;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.jspecify.annotations.Nullable;

/** A finished hash shuffle that a region reads, with all that is known about it. */
public final class ShuffleInput {
  private final SparkPlan read;
  private final ShuffleQueryStageExec stage;
  private final List<Expression> keys;
  private final long[] blockBytes;
  private final @Nullable KeySampleExec sampler;
  private @Nullable Load load;

  private ShuffleInput(SparkPlan read, ShuffleQueryStageExec stage, List<Expression> keys) {
    this.read = read;
    this.stage = stage;
    this.keys = keys;
    this.blockBytes =
        optional(stage.mapStats())
            .map(MapOutputStatistics::bytesByPartitionId)
            .orElseGet(() -> new long[stage.outputPartitioning().numPartitions()]);
    this.sampler = exchange().children().head() instanceof KeySampleExec found ? found : null;
  }

  /** The input that {@code node} is, if its partitions hold disjoint keys. */
  public static Optional<ShuffleInput> of(SparkPlan node) {
    if (node instanceof AQEShuffleReadExec read && read.isLocalRead()) {
      return Optional.empty();
    }
    SparkPlan source = node instanceof AQEShuffleReadExec read ? read.child() : node;
    return source instanceof ShuffleQueryStageExec stage
        ? Plans.hashKeys(stage.outputPartitioning()).map(k -> new ShuffleInput(node, stage, k))
        : Optional.empty();
  }

  /** The stage, or Spark's coalesced or split read of it. */
  public SparkPlan read() {
    return read;
  }

  public ShuffleQueryStageExec stage() {
    return stage;
  }

  public List<Expression> keys() {
    return keys;
  }

  public int partitions() {
    return blockBytes.length;
  }

  /** The compressed size of a partition. */
  public long blockBytes(int partition) {
    return blockBytes[partition];
  }

  /** False where Spark reports one average size for most blocks. */
  public boolean hasMeasuredBlocks() {
    SparkConf conf = stage.sparkContext().conf();
    return partitions() <= conf.getInt("spark.shuffle.minNumPartitionsToHighlyCompress", 2000);
  }

  public Optional<KeySampleExec> sampler() {
    return Optional.ofNullable(sampler);
  }

  /** False for the exchanges of a columnar engine, whose rules will take this stage over. */
  public boolean isSparksOwn() {
    return exchange() instanceof ShuffleExchangeExec;
  }

  /** Whether the rows are partial aggregates. */
  public boolean isCombined() {
    SparkPlan producer = exchange().children().head();
    while (producer instanceof KeySampleExec
        || producer instanceof WholeStageCodegenExec
        || producer instanceof UnskewExec) {
      producer = producer.children().head();
    }
    return Aggregates.isKnown(producer) && !Plans.needsDistribution(producer);
  }

  public Load load() {
    if (load == null) {
      var totals = stage.getRuntimeStatistics();
      load =
          Load.ofShuffle(
              blockBytes,
              optional(totals.rowCount()).map(Number::doubleValue).orElse(0.0),
              totals.sizeInBytes().doubleValue(),
              sampler == null ? Map.of() : sampler.sample().keys());
    }
    return load;
  }

  private SparkPlan exchange() {
    return (SparkPlan) stage.shuffle();
  }
}
