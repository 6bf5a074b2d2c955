package io.unskew;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BuildTest {
  private final Build build = new Build("4.1_2.13", "1.2.3");

  @ParameterizedTest
  @ValueSource(strings = {"4.1.0", "4.1.12", "4.1.2-amzn-0", "4.1.0-preview2"})
  void acceptsEveryPatchOfItsLine(String spark) {
    assertThat(build.mismatch(spark, "2.13.17", "21")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "3.5.2-amzn-1, 2.12.18, 1.8, Use io.unskew:unskew-spark-3.5_2.12:1.2.3.",
    "3.5.2, 2.13.8, 17, Use io.unskew:unskew-spark-3.5_2.13:1.2.3.",
    "4.3.0, 2.13.18, 17, Use io.unskew:unskew-spark-4.3_2.13:1.2.3.",
    "4.10.0, 2.13.18, 17, has no jar for it",
    "3.4.4, 2.12.17, 17, has no jar for it",
    "4.1.2, 2.13.17, 11, needs Java 17",
    "4.1.2, 2.13.17, 1.8, needs Java 17"
  })
  void saysWhatToUseInstead(String spark, String scala, String java, String advice) {
    assertThat(build.mismatch(spark, scala, java)).get().asString().contains(advice);
  }
}
