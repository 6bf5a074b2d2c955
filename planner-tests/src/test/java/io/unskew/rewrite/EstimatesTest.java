package io.unskew.rewrite;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.cost.Estimate;
import io.unskew.rewrite.join.JoinRewrite;
import io.unskew.testing.Planned;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.junit.jupiter.api.Test;

class EstimatesTest {
  private static double rowsAfter(Class<? extends SparkPlan> type, String sql) {
    SparkPlan node = Planned.operator(type, sql);
    return new RowWiseRewrite(node, Planned.hotInput(node.children().head(), 1000))
        .estimate()
        .rows()[0];
  }

  @Test
  void rowsMultiplyThroughACubeAndAnExplode() {
    assertThat(rowsAfter(ExpandExec.class, "SELECT count(*) FROM facts GROUP BY CUBE (k, t)"))
        .isEqualTo(4000);
    assertThat(rowsAfter(GenerateExec.class, "SELECT explode(array(k, v)) FROM facts"))
        .isEqualTo(2000);
  }

  @Test
  void aKeyThatIsHotOnBothSidesMakesItsPairs() {
    SortMergeJoinExec join =
        Planned.operator(SortMergeJoinExec.class, "SELECT * FROM facts JOIN dims USING (k)");
    Estimate joined =
        JoinRewrite.of(
                join, Planned.hotInput(join.left(), 1000), Planned.hotInput(join.right(), 2000))
            .estimate();
    assertThat(joined.rows()[0]).isBetween(1.99e6, 2.01e6);
  }
}
