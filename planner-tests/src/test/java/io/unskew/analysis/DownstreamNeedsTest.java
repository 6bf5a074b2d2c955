package io.unskew.analysis;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.analysis.DownstreamNeeds.Need;
import io.unskew.testing.Planned;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.junit.jupiter.api.Test;

class DownstreamNeedsTest {
  private static Set<Need> below(Class<? extends SparkPlan> operator, String sql, Need... above) {
    DownstreamNeeds needs =
        new DownstreamNeeds(
            Set.of(above),
            LimitAbove.NONE,
            OptionalInt.empty(),
            Optional.empty(),
            Optional.empty());
    return needs.below(Planned.operator(operator, sql), 0).needs();
  }

  @Test
  void aSortEndsTheNeedForOrder() {
    assertThat(
            below(
                SortExec.class,
                "SELECT * FROM facts SORT BY v",
                Need.REQUESTED_ORDER,
                Need.REQUIRED_ORDER))
        .containsExactly(Need.ONE_SORTED_PARTITION);
  }

  @Test
  void aJoinHidesTheClusteringOfItsInputs() {
    assertThat(
            below(
                SortMergeJoinExec.class,
                "SELECT * FROM facts JOIN dims USING (k)",
                Need.CLUSTERING))
        .contains(Need.REQUIRED_ORDER)
        .doesNotContain(Need.CLUSTERING);
  }

  @Test
  void aPartitionNumberShowsTheLayout() {
    assertThat(below(ProjectExec.class, "SELECT spark_partition_id() FROM range(9)"))
        .contains(Need.CLUSTERING, Need.USER_CODE);
  }
}
