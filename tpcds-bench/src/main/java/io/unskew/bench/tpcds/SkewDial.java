package io.unskew.bench.tpcds;

import io.trino.tpcds.Scaling;
import io.trino.tpcds.Table;
import io.unskew.bench.suite.BadInputException;
import io.unskew.bench.suite.Zipf;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Skews the customer and address keys of the sales and returns tables.
 *
 * <p>A new key is a function of the old key alone, and the same one in every table. So a sale and
 * its return that named one customer still do, and every key still has its dimension row. Item keys
 * are part of the primary keys and stay as they are.
 *
 * @param hotShare the share of the keys that become key 1
 * @param exponent the Zipf exponent of the keys that are neither hot nor NULL; 0 keeps them
 * @param nullShare the share of the keys that become NULL
 */
public record SkewDial(double hotShare, double exponent, double nullShare) {
  /** The data as the standard defines it. */
  public static final SkewDial UNIFORM = new SkewDial(0, 0, 0);

  private static final Map<String, Table> DIMENSIONS =
      Map.of(
          "[scw][sr]_(\\w+_)?customer_sk", Table.CUSTOMER,
          "[scw][sr]_(\\w+_)?addr_sk", Table.CUSTOMER_ADDRESS);

  public SkewDial {
    if (hotShare + nullShare > 1) {
      throw new BadInputException("The hot share and the NULL share add up to more than 1.");
    }
  }

  /** Whether {@link #apply} changes any row of the table. */
  boolean affects(Table table) {
    return !equals(UNIFORM)
        && Arrays.stream(table.getColumns())
            .anyMatch(column -> dimension(column.getName()).isPresent());
  }

  /** Skews a table that was generated at {@code scale}. */
  public Dataset<Row> apply(Dataset<Row> uniform, double scale) {
    Zipf.register(uniform.sparkSession());
    Scaling scaling = new Scaling(scale);
    return uniform.selectExpr(
        Arrays.stream(uniform.columns())
            .map(column ->
                dimension(column)
                    .map(table -> skewed(column, scaling.getRowCount(table)))
                    .orElse(column))
            .toArray(String[]::new));
  }

  private static Optional<Table> dimension(String column) {
    return DIMENSIONS.entrySet().stream()
        .filter(entry -> column.matches(entry.getKey()))
        .map(Map.Entry::getValue)
        .findFirst();
  }

  private String skewed(String key, long keys) {
    String draw = "pmod(xxhash64(%s, 1), 1000000) / 1e6".formatted(key);
    String cold =
        exponent == 0 ? key : "zipf(xxhash64(%s, 2), %s, %s)".formatted(key, keys, exponent);
    return "CASE WHEN %s IS NULL OR %s < %s THEN NULL WHEN %s < %s THEN 1 ELSE %s END AS %s"
        .formatted(key, draw, nullShare, draw, nullShare + hotShare, cold, key);
  }
}
