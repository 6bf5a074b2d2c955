package io.unskew.rewrite.join;

import io.unskew.analysis.BandAnalysis;
import io.unskew.analysis.PairSample;
import io.unskew.analysis.RoughSize;
import io.unskew.compat.Joins;
import io.unskew.config.Settings;
import io.unskew.cost.CostModel;
import io.unskew.cost.Estimate;
import io.unskew.cost.OperatorCosts;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.CartesianProductExec;
import org.apache.spark.sql.execution.joins.HashedRelation;
import scala.collection.Iterator;

/**
 * What a join gains by comparing only the pairs within its band.
 *
 * @param share of the pairs with equal keys, those that are still compared
 */
public record BandSaving(double share, double nanos) {
  /** Guesses, where the bounds' columns were not sampled. */
  private static final double NARROW_SHARE = 0.01;

  private static final double ONE_SIDED_SHARE = 0.5;

  /** The driver looks at no more of a broadcast than this. */
  private static final int MAX_KEYS_SEEN = 200_000;

  private static final int ROWS_OF_A_LARGE_KEY = 32;

  /** Empty unless it is worthwhile. {@code pairs} are those with equal keys. */
  static Optional<BandSaving> ofShuffled(
      BaseJoinExec join, Estimate left, Estimate right, double pairs) {
    double rows = Arrays.stream(left.rows()).sum() + Arrays.stream(right.rows()).sum();
    SparkPlan streamed = Joins.streamed(join);
    SparkPlan buffered = Joins.buffered(join);
    return BandAnalysis.of(join)
        .flatMap(band ->
            of(
                join,
                band,
                rows,
                pairs,
                () ->
                    PairSample.of(
                        Joins.streamsLeft(join) ? right : left,
                        streamed,
                        band.columnsOf(streamed),
                        buffered,
                        band.columnsOf(buffered))));
  }

  /** The same for a broadcast or a cartesian join, which has no sample. */
  public static Optional<BandSaving> ofUnshuffled(BaseJoinExec join) {
    SparkPlan buffered = Joins.buffered(join);
    boolean isReadable =
        join instanceof CartesianProductExec
            || (buffered instanceof BroadcastQueryStageExec stage
                && stage.broadcast() instanceof BroadcastExchangeExec);
    return BandAnalysis.of(join)
        .filter(unused -> isReadable)
        .flatMap(band -> {
          double rows = RoughSize.of(Joins.streamed(join)).rows();
          double searched =
              join instanceof BroadcastHashJoinExec
                  ? rowsOfAKey(buffered)
                  : RoughSize.of(buffered).rows();
          return of(join, band, rows, rows * searched, Optional::empty);
        });
  }

  private static Optional<BandSaving> of(
      BaseJoinExec join,
      BandAnalysis band,
      double rows,
      double pairs,
      Supplier<Optional<PairSample>> sample) {
    boolean isForced = Settings.of(join.left().conf()).isOn(Settings.FORCE);
    double mostSaved = pairs * OperatorCosts.NESTED_LOOP_PAIR - rows * OperatorCosts.BAND_ROW;
    if (mostSaved < CostModel.MIN_SAVED_NANOS && !isForced) {
      return Optional.empty();
    }
    boolean exitsEarly = Joins.testsExistence(join.joinType()) && !Joins.tracksBuffered(join);
    double share =
        band.band().nearest() > 0 || (exitsEarly && band.isWholeCondition())
            ? 0
            : sample
                .get()
                .map(pairsOfKey ->
                    (pairsOfKey.within(band.band().bounds()) + 0.5) / pairsOfKey.pairs())
                .orElse(band.isNarrow() ? NARROW_SHARE : ONE_SIDED_SHARE);
    double saved = mostSaved - pairs * share * OperatorCosts.BAND_PAIR;
    return Optional.of(new BandSaving(Math.min(1, share), saved))
        .filter(unused -> isForced || saved > CostModel.MIN_SAVED_NANOS);
  }

  /**
   * The rows that a streamed row meets in a hash table, if both sides' keys are distributed alike.
   */
  private static double rowsOfAKey(SparkPlan broadcast) {
    HashedRelation table = broadcast.<HashedRelation>executeBroadcast().value().asReadOnlyCopy();
    if (table.keyIsUnique()) {
      return 1;
    }
    // Some tables list a key once for each of its rows.
    Set<InternalRow> large = new HashSet<>();
    double pairs = 0;
    for (Iterator<InternalRow> keys = table.keys().take(MAX_KEYS_SEEN); keys.hasNext(); ) {
      InternalRow key = keys.next();
      double size = large.contains(key) ? 0 : Joins.rowsOf(table, key).size();
      if (size >= ROWS_OF_A_LARGE_KEY) {
        large.add(key.copy());
        pairs += size * size;
      }
    }
    return pairs / Math.max(1, RoughSize.of(broadcast).rows());
  }
}
