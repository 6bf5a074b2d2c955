package io.unskew.cost;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.testing.Sessions;
import java.util.Arrays;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How many tasks a stage is planned for. */
class SlotsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          8   | 8 | master=yarn default.parallelism=4000
          20  | 4 | master=yarn executor.instances=10 executor.cores=4 task.cpus=2
          2   | 2 | master=local[2] executor.instances=10 executor.cores=4
          12  | 0 | master=yarn dynamicAllocation.enabled=true dynamicAllocation.maxExecutors=3 executor.cores=4
          500 | 4 | master=yarn dynamicAllocation.enabled=true
          """)
  void countsTheExecutorsThatExistOrCanCome(int slots, int existing, String settings) {
    SparkConf conf = new SparkConf(false);
    Arrays.stream(settings.split(" "))
        .map(setting -> setting.split("="))
        .forEach(pair -> conf.set("spark." + pair[0], pair[1]));
    assertThat(Slots.of(conf, existing, 500)).isEqualTo(slots);
  }

  @Test
  void takesALocalSparksCoresAndNotItsDefaultParallelism() {
    SparkSession session = Sessions.unskew();
    assertThat(
            Sessions.with(
                session,
                Map.of("spark.unskew.slots", "0"),
                () -> Slots.of(session.range(1).queryExecution().sparkPlan(), 200, 1)))
        .isEqualTo(2);
  }
}
