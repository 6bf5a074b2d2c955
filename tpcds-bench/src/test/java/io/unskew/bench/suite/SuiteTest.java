package io.unskew.bench.suite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SuiteTest {
  @Test
  void semicolonsInStringsNamesAndCommentsDoNotSplit() {
    String script =
        "SELECT 'a;\\'', \"b;--$1\", `c;` -- it's; gone\n;; /* x; */ SELECT /*+ MERGE(t) */ 1";
    assertThat(SqlText.statements(script))
        .containsExactly("SELECT 'a;\\'', \"b;--$1\", `c;`", "SELECT /*+ MERGE(t) */ 1");
  }

  @Test
  void readsFilesAsEditorsSaveThem(@TempDir Path folder) throws IOException {
    Files.writeString(
        folder.resolve("Join-A.SQL"), "\uFEFF-- Tolerance : 1e-3\r\nSET a=1;\r\nSELECT 1;\r\n");
    Files.writeString(folder.resolve("join-a.hand.sql"), "SELECT 2");
    Files.writeString(folder.resolve("other.sql"), "SELECT 3");

    assertThat(Suite.load(folder.toString()).cases(List.of(" JOIN-*")))
        .extracting(
            Case::name,
            c -> c.query().setup(),
            c -> c.query().select(),
            c -> c.hand().text(),
            Case::tolerance)
        .containsExactly(tuple("join-a", List.of("SET a=1"), "SELECT 1", "SELECT 2", 1e-3));
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 0.8, 1, 1.5})
  void zipfRanksFallOffByTheExponent(double exponent) {
    int[] counts = new int[21];
    new Random(1).longs(400_000).forEach(hash -> counts[(int) Zipf.rank(hash, 20, exponent)]++);

    assertThat(counts[0]).isZero();
    assertThat((double) counts[5] / counts[20])
        .isCloseTo(Math.pow(4, exponent), withinPercentage(6));
  }
}
