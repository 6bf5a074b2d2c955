package io.unskew.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** The files of a table, as a reader finds them. */
public final class WrittenFiles {
  private WrittenFiles() {}

  /** The rows of each file in their order, with these columns. */
  public static List<List<Row>> of(Dataset<Row> table, String... columns) {
    List<String> selected = new ArrayList<>(List.of(columns));
    selected.add("input_file_name()");
    return List.copyOf(
        table.selectExpr(selected.toArray(String[]::new)).collectAsList().stream()
            .collect(Collectors.groupingBy(row -> row.getString(columns.length)))
            .values());
  }

  /** The files that hold each value of the first column. */
  public static Map<String, List<List<Row>>> byValue(List<List<Row>> files) {
    Map<String, List<List<Row>>> found = new HashMap<>();
    for (List<Row> file : files) {
      file.stream()
          .map(row -> String.valueOf(row.get(0)))
          .distinct()
          .forEach(value -> found.computeIfAbsent(value, unused -> new ArrayList<>()).add(file));
    }
    return found;
  }

  /** Asserts that the files, in some order, are one sorted run of a column of longs. */
  public static void assertSortedWithoutOverlap(List<List<Row>> files, int column) {
    assertThat(
            files.stream()
                .sorted(
                    Comparator.<List<Row>>comparingLong(file -> file.get(0).getLong(column))
                        .thenComparingLong(file -> file.get(file.size() - 1).getLong(column)))
                .flatMap(List::stream)
                .map(row -> row.getLong(column))
                .toList())
        .isSorted();
  }
}
