package io.unskew.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MainTest {
  private final StringWriter output = new StringWriter();
  @TempDir Path folder;

  private int run(String... args) {
    PrintWriter writer = new PrintWriter(output, true);
    return Main.commandLine().setOut(writer).setErr(writer).execute(args);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          cases --rows many                      | is not a number of rows
          cases --repeats 0                      | is not a whole number from 1
          cases --slots 1.5                      | is not a whole number from 1
          cases --arms stock,fast                | fast
          cases --cases join-*,jion-*            | No case of workloads matches 'jion-*'
          cases --var hot=1                      | tables.sql does not use ${hot}
          cases nowhere                          | is neither a built-in suite nor a folder
          cases memory --arms even               | tables.sql does not use ${skewed}
          sweep --hot-share 5%,20                | is not a share from 0 to 1
          tpcds --scale 0                        | is not a scale factor
          tpcds --hot-share .7 --null-share 40%  | add up to more than 1
          memory --heap big                      | --heap takes a size
          """)
  void refusesBadOptions(String args, String message) {
    assertThat(run(args.split(" "))).isEqualTo(2);
    assertThat(output.toString()).contains(message);
  }

  @Test
  void refusesAVariableWithNoValue() throws IOException {
    Files.writeString(
        folder.resolve("tables.sql"), "CREATE TABLE t USING parquet AS SELECT ${size}");
    assertThat(run("cases", folder.toString())).isEqualTo(2);
    assertThat(output.toString()).contains("${size}, which has no value");
  }

  @Test
  void reportsWrongAnswersAndErrorsAndGoesOn() throws IOException {
    Files.writeString(
        folder.resolve("tables.sql"),
        "set n = 7; create table t using parquet as select id % ${N} AS k FROM range(0, ${rows}, 1, 1)");
    Files.writeString(folder.resolve("a.sql"), "SET marker = 1; SELECT k FROM t");
    Files.writeString(folder.resolve("a.hand.sql"), "SELECT k + 1 FROM t");
    Files.writeString(folder.resolve("b.sql"), "SELECT missing FROM t");
    // Gives another answer if the setting of case a is still there.
    Files.writeString(folder.resolve("c.sql"), "SELECT '${marker}'");
    Files.writeString(folder.resolve("c.hand.sql"), "SELECT ''");

    int status =
        run(
            "cases",
            folder.toString(),
            "--rows=1k",
            "--arms=Stock, hand,unskew",
            "--data=" + folder.resolve("data"),
            "--report=" + folder);

    assertThat(status).isEqualTo(1);
    assertThat(output.toString()).contains("different answer: a, b" + System.lineSeparator());
    JsonNode cases =
        new ObjectMapper()
            .readTree(folder.resolve("results.json").toFile())
            .at("/sections/0/cases");
    assertThat(cases.get(0).findValuesAsText("answer")).containsExactly("-", "DIFFERENT", "same");
    assertThat(cases.at("/1/failures/stock").asText()).contains("missing");
    assertThat(cases.get(2).findValuesAsText("answer")).containsExactly("-", "same", "same");
    assertThat(folder.resolve("report.html")).content().contains("<svg");
  }

  @Test
  @EnabledIfEnvironmentVariable(named = "PYSPARK_PYTHON", matches = ".+")
  void comparesPySparkJobsAndReportsTheirErrors() throws IOException {
    Files.writeString(
        folder.resolve("tables.sql"),
        "CREATE TABLE t USING parquet AS SELECT id % 7 AS k FROM range(0, ${rows}, 1, 2)");
    Files.writeString(
        folder.resolve("writes.py"),
        """
        def run(spark, folder):
            spark.table("t").distinct().write.parquet(folder + "/out")
            return lambda: spark.read.parquet(folder + "/out")
        """);
    Files.writeString(
        folder.resolve("varies.py"), "def run(spark, folder): return spark.sql('SELECT uuid()')");
    Files.writeString(folder.resolve("wrong.py"), "def run(spark, folder): return 1 / 0");
    int status =
        run(
            "cases",
            folder.toString(),
            "--rows=1k",
            "--arms=stock,unskew",
            "--data=" + folder.resolve("data"));
    assertThat(status).isEqualTo(1);
    assertThat(output.toString())
        .contains("ZeroDivisionError", "different answer: varies, wrong" + System.lineSeparator());
  }
}
