package io.unskew.bench.tpcds;

import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Map;
import java.util.stream.StreamSupport;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** The rows of the standard, uniform TPC-DS tables, generated on the executors. */
public final class TpcdsRows {
  /** Where the generator and the queries spell a column differently. */
  private static final Map<String, String> QUERY_SPELLING =
      Map.of(
          "c_last_review_date_sk", "c_last_review_date",
          "p_response_targe", "p_response_target");

  private TpcdsRows() {}

  /** The rows do not depend on {@code chunks}, the number of tasks that may share the work. */
  public static Dataset<Row> generate(SparkSession spark, Table table, double scale, int chunks) {
    StructType text = new StructType();
    for (Column column : table.getColumns()) {
      text = text.add(column.getName(), DataTypes.StringType);
    }
    FlatMapFunction<Long, Row> generator = chunk -> chunk(table, scale, chunks, chunk.intValue());
    return spark
        .range(1, chunks + 1L, 1, chunks)
        .flatMap(generator, Encoders.row(text))
        .selectExpr(Arrays.stream(table.getColumns()).map(TpcdsRows::typed).toArray(String[]::new));
  }

  private static Iterator<Row> chunk(Table table, double scale, int chunks, int chunk) {
    Session session =
        Session.getDefaultSession()
            .withScale(scale)
            .withTable(table)
            .withParallelism(chunks)
            .withChunkNumber(chunk);
    // Each result is a row of the table and, for a sale, its return. A sale may have no return.
    return StreamSupport.stream(Results.constructResults(table, session).spliterator(), false)
        .filter(result -> !result.isEmpty())
        .map(result -> RowFactory.create(result.get(0).toArray()))
        .iterator();
  }

  private static String typed(Column column) {
    ColumnType type = column.getType();
    String sqlType =
        switch (type.getBase()) {
          case IDENTIFIER -> "BIGINT";
          case INTEGER -> "INT";
          case DATE -> "DATE";
          case DECIMAL ->
              "DECIMAL(%s, %s)"
                  .formatted(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
          case CHAR, VARCHAR, TIME -> "STRING";
        };
    String name = column.getName();
    return "CAST(%s AS %s) AS %s".formatted(name, sqlType, QUERY_SPELLING.getOrDefault(name, name));
  }
}
