package io.unskew.layout;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.compat.Scala;
import io.unskew.testing.Jobs;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.junit.jupiter.api.Test;

/** Where pieces would like to run. */
class LocalityTest {
  @Test
  void aPiecePrefersNoHost() {
    RDD<InternalRow> rows =
        Jobs.rewriting(session -> {
          Dataset<Row> query = session.sql(Jobs.JOIN);
          query.collect();
          return query.queryExecution().toRdd();
        });
    int last = rows.getNumPartitions() - 1;
    assertThat(Scala.list(rows.context().getPreferredLocs(rows, last))).isEmpty();
  }
}
