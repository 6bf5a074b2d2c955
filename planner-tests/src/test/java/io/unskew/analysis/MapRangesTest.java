package io.unskew.analysis;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.compat.Plans;
import io.unskew.testing.Sessions;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a hot partition is cut among its map tasks. */
class MapRangesTest {
  @Test
  void coversEveryMapTaskAndLeavesNoTinyRange() {
    assertThat(MapRanges.cut(new double[] {1, 48, 0, 25, 25, 1}, 2))
        .containsExactly(new MapRanges.Range(0, 3, 0.49), new MapRanges.Range(3, 6, 0.51));
  }

  @ParameterizedTest
  @ValueSource(ints = {2001, 20_000})
  void findsAKeyInAdjacentMapTasksWhenSizesAreAverages(int partitions) {
    String sql =
        "SELECT count(*) OVER (PARTITION BY k) FROM (SELECT IF(id < 3000, 0, id % 50) AS k FROM range(0, 12000, 1, 16))";
    SparkPlan plan =
        Sessions.with(
            Sessions.unskew(),
            Map.of("spark.sql.shuffle.partitions", String.valueOf(partitions)),
            () -> {
              Dataset<Row> query = Sessions.unskew().sql(sql);
              query.collect();
              return ((AdaptiveSparkPlanExec) query.queryExecution().executedPlan()).executedPlan();
            });
    ShuffleInput input =
        Plans.nodes(plan instanceof QueryStageExec last ? last.plan() : plan).stream()
            .flatMap(node -> ShuffleInput.of(node).stream())
            .findFirst()
            .orElseThrow();
    int hot = Math.floorMod(Murmur3_x86_32.hashLong(0, 42), partitions);
    assertThat(MapRanges.of(input, hot, 4))
        .extracting(MapRanges.Range::start)
        .containsExactly(0, 1, 2, 3);
  }
}
