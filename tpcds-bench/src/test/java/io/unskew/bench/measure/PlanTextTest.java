package io.unskew.bench.measure;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PlanTextTest {
  @Test
  void onlyANodeNameCountsAsARewrite() {
    assertThat(PlanText.isRewritten("Project\n   :  +- *(3) UnskewConcat\n")).isTrue();
    assertThat(PlanText.isRewritten("Project\n+- FileScan [file:/home/Unskew/t]\n")).isFalse();
  }
}
