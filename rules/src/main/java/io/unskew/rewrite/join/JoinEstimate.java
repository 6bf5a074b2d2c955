package io.unskew.rewrite.join;

import io.unskew.compat.Joins;
import io.unskew.cost.Estimate;
import io.unskew.cost.OperatorCosts;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import org.apache.spark.sql.execution.joins.BaseJoinExec;

/**
 * Estimates a join. A key with 30,000 rows on each side weighs little in bytes but makes 900
 * million pairs, so pairs are counted key by key from the samples.
 *
 * @param pairs in each partition, the pairs of rows with equal keys beyond one a row
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record JoinEstimate(Estimate estimate, double[] pairs) {

  private static final double CONDITION_SELECTIVITY = 0.05;

  static JoinEstimate of(BaseJoinExec join, Estimate left, Estimate right) {
    boolean testsExistence = Joins.testsExistence(join.joinType());
    boolean hasCondition = join.condition().isDefined();
    int partitions = left.partitions();
    double[] pairs = testsExistence && !hasCondition ? new double[partitions] : pairs(left, right);
    double selectivity = hasCondition ? CONDITION_SELECTIVITY : 1;
    double[] rows =
        testsExistence
            ? left.rows()
            : Estimate.each(
                partitions,
                p -> Math.max(left.rows()[p], right.rows()[p]) + pairs[p] * selectivity);
    double[] bytes =
        testsExistence
            ? left.bytes()
            : Estimate.each(partitions, p -> rows[p] * (left.rowBytes(p) + right.rowBytes(p)));
    IntToDoubleFunction own =
        p ->
            (left.rows()[p] + right.rows()[p]) * OperatorCosts.JOIN_INPUT
                + pairs[p] * OperatorCosts.JOIN_PAIR
                + rows[p] * OperatorCosts.JOIN_OUTPUT;
    Estimate inputs =
        new Estimate(
            rows,
            bytes,
            testsExistence ? left.keys() : joinedKeys(left, right),
            left.stockNanos(),
            left.piecewiseNanos());
    return new JoinEstimate(
        inputs.plus(p -> right.stockNanos()[p], p -> right.piecewiseNanos()[p]).plus(own, own),
        pairs);
  }

  private static double[] pairs(Estimate left, Estimate right) {
    double[] located = new double[left.partitions()];
    double noise = 0;
    for (Map.Entry<Integer, Estimate.Key> entry : left.keys().entrySet()) {
      Estimate.Key ofLeft = entry.getValue();
      Estimate.Key ofRight = right.keys().get(entry.getKey());
      if (ofRight == null || ofLeft.hasNull()) {
        continue;
      }
      double pairs = Math.max(0, ofLeft.rows() - 1) * Math.max(0, ofRight.rows() - 1);
      if (ofLeft.isCertain() || ofRight.isCertain()) {
        located[left.partitionOf(entry.getKey())] += pairs;
      } else {
        // Which keys were sampled a few times is luck, so their pairs belong to every partition.
        noise += pairs;
      }
    }
    double even = noise / located.length;
    return Estimate.each(located.length, p -> located[p] + even);
  }

  private static Map<Integer, Estimate.Key> joinedKeys(Estimate left, Estimate right) {
    Map<Integer, Estimate.Key> keys = new HashMap<>(left.keys());
    right
        .keys()
        .forEach((hash, key) ->
            keys.merge(
                hash,
                key,
                (a, b) ->
                    new Estimate.Key(
                        a.hasNull() ? a.rows() + b.rows() : a.rows() * b.rows(),
                        a.isCertain() || b.isCertain(),
                        a.hasNull())));
    return keys;
  }
}
