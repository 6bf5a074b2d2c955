package io.unskew.bench.tpcds;

import io.trino.tpcds.Scaling;
import io.trino.tpcds.Table;
import io.unskew.bench.suite.SqlText;
import io.unskew.bench.suite.TableStore;
import io.unskew.bench.suite.Tables;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The TPC-DS tables as Parquet. A skewed table is derived from the stored uniform one. */
public record TpcdsTables(double scale, SkewDial dial, TableStore store) implements Tables {
  /** The generator's limit, and the size of the warm-up copy. */
  public static final double SMALLEST_SCALE = 0.01;

  private static final long ROWS_PER_FILE = 50_000;

  /** Enough for a scan to keep the default 64 slots busy. */
  private static final int FILES_AT_SMALL_SCALES = 64;

  @Override
  public void open(SparkSession spark, String sql) {
    for (Table table : Table.getBaseTables()) {
      if (SqlText.mentions(sql, table.getName())) {
        if (dial.affects(table)) {
          openSkewed(spark, table);
        } else {
          openUniform(spark, table);
        }
      }
    }
  }

  private String openUniform(SparkSession spark, Table table) {
    return store.open(
        spark,
        table.getName(),
        "TPC-DS " + scale,
        location -> save(TpcdsRows.generate(spark, table, scale, files(table)), table, location));
  }

  private void openSkewed(SparkSession spark, Table table) {
    store.open(
        spark,
        table.getName(),
        "TPC-DS " + scale + " " + dial,
        location -> {
          Dataset<Row> uniform = spark.read().parquet(openUniform(spark, table));
          // The skewed table takes over the name.
          TableStore.forget(spark, table.getName());
          save(dial.apply(uniform, scale), table, location);
        });
  }

  /** The generator leaves all but the largest tables in one chunk, so the rows are spread here. */
  private void save(Dataset<Row> rows, Table table, String location) {
    rows.repartition(files(table))
        .write()
        .format("parquet")
        .option("path", location)
        .saveAsTable(table.getName());
  }

  private int files(Table table) {
    Scaling scaling = new Scaling(scale);
    // The generator counts sales in orders, of about twelve rows, and does not count returns.
    long rows =
        table.isChild()
            ? scaling.getRowCount(table.getParent())
            : scaling.getRowCount(table) * (table.hasChild() ? 12 : 1);
    return (int)
        Math.min(1 + rows / ROWS_PER_FILE, Math.max(FILES_AT_SMALL_SCALES, Math.round(2 * scale)));
  }

  @Override
  public Tables even() {
    return new TpcdsTables(scale, SkewDial.UNIFORM, store);
  }

  @Override
  public Tables small() {
    return new TpcdsTables(SMALLEST_SCALE, dial, store);
  }

  @Override
  public double size() {
    return scale;
  }
}
