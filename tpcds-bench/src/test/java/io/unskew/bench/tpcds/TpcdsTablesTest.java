package io.unskew.bench.tpcds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.trino.tpcds.Table;
import io.unskew.bench.suite.Case;
import io.unskew.bench.suite.Suite;
import io.unskew.bench.suite.TableStore;
import io.unskew.bench.suite.Tables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TpcdsTablesTest {
  private static final String TABLES = "store_sales, store_returns, customer";

  /** Returns, those that find their sale, and those that also name the customer of that sale. */
  private static final String LINKS =
      """
      SELECT count(*), count(ss_item_sk), count_if(sr_customer_sk = ss_customer_sk
                                                   OR sr_customer_sk IS NULL OR ss_customer_sk IS NULL)
      FROM store_returns LEFT JOIN store_sales ON sr_ticket_number = ss_ticket_number AND sr_item_sk = ss_item_sk
      """;

  private static final String SHARES =
      """
      SELECT count_if(c_customer_sk = 1) / count(*), count_if(ss_customer_sk IS NULL) / count(*),
             count(ss_customer_sk) - count(c_customer_sk)
      FROM store_sales LEFT JOIN customer ON ss_customer_sk = c_customer_sk
      """;

  @Test
  void theDialSkewsKeysAndKeepsSalesAndReturnsConsistent(@TempDir Path data) throws Exception {
    List<String> generated = new ArrayList<>();
    TableStore store = new TableStore(data.resolve("Ann's data").toString(), generated::add);
    Tables tables = new TpcdsTables(0.01, new SkewDial(0.4, 0.5, 0.2), store);
    try (SparkSession spark = start()) {
      tables.open(spark, TABLES);
      Row shares = spark.sql(SHARES).first();
      assertThat(shares.getDouble(0)).as("hot share").isCloseTo(0.4, within(0.06));
      assertThat(shares.getDouble(1)).as("NULL share").isCloseTo(0.2, within(0.06));
      assertThat(shares.getLong(2)).as("keys with no customer").isZero();
      Row skewed = spark.sql(LINKS).first();

      generated.clear();
      tables.even().open(spark, TABLES);
      assertThat(generated).as("generated again").isEmpty();
      assertThat(spark.sql(SHARES).first().getDouble(0)).isLessThan(0.02);
      Row even = spark.sql(LINKS).first();
      assertThat(skewed.getLong(1))
          .isPositive()
          .isEqualTo(skewed.getLong(0))
          .isEqualTo(even.getLong(0));
      assertThat(even.getLong(2)).isGreaterThan(even.getLong(0) / 2);
      assertThat(skewed.getLong(2)).isGreaterThanOrEqualTo(even.getLong(2));
    }
  }

  @Test
  void everyBuiltInQueryResolvesAgainstTheSchema() throws Exception {
    List<Case> cases = new ArrayList<>(Suite.load("tpcds").cases(List.of("*")));
    assertThat(cases).hasSize(103);
    cases.addAll(Suite.load("tpcds-skewed").cases(List.of("*")));
    try (SparkSession spark = start()) {
      for (Table table : Table.getBaseTables()) {
        StructType schema = TpcdsRows.generate(spark, table, 1, 1).schema();
        spark.createDataFrame(List.<Row>of(), schema).createTempView(table.getName());
      }
      assertThat(cases)
          .allSatisfy(
              query -> assertThat(spark.sql(query.query().select()).columns()).isNotEmpty());
    }
  }

  private static SparkSession start() {
    return SparkSession.builder()
        .master("local[2]")
        .config("spark.ui.enabled", false)
        .getOrCreate();
  }
}
