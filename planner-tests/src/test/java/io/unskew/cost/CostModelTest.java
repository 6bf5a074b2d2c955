package io.unskew.cost;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CostModelTest {
  private static final double SECOND = 1e9;

  private static CostModel model(int slots, double... seconds) {
    int[] unsplit = new int[seconds.length];
    Arrays.fill(unsplit, 1);
    return new CostModel(load(seconds), unsplit, slots, 0);
  }

  private static Estimate load(double... seconds) {
    double[] nanos = Arrays.stream(seconds).map(s -> s * SECOND).toArray();
    return new Estimate(nanos, nanos, Map.of(), nanos, nanos);
  }

  /** 200 partitions of a tenth of a second, and then these. */
  private static double[] withHot(double... hot) {
    return Estimate.each(200 + hot.length, p -> p < 200 ? 0.1 : hot[p - 200]);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 64, 10_000})
  void evenDataIsNeverHot(int slots) {
    assertThat(model(slots, Estimate.each(200, p -> 100 + p % 7)).hotPartitions()).isEmpty();
  }

  @Test
  void aStragglerIsWorthSplittingOnlyIfSlotsWouldIdle() {
    CostModel cluster = model(64, withHot(8));
    assertThat(cluster.hotPartitions()).containsExactly(200);
    assertThat(cluster.piecesFor(load(withHot(8)))).containsExactly(64);
    assertThat(cluster.isWorthwhile(cluster.savedNanos(64, 1, 0))).isTrue();

    CostModel laptop = model(2, withHot(8));
    assertThat(laptop.isWorthwhile(laptop.savedNanos(32, 1, 0))).isFalse();
  }

  @Test
  void workThatStaysSerialIsNotSaved() {
    CostModel model = model(64, withHot(8));
    assertThat(model.isWorthwhile(model.savedNanos(64, 1, 7.5 * SECOND))).isFalse();
  }

  @Test
  void hotKeysShareTheSlotsByTheirSize() {
    assertThat(model(70, withHot(4, 2, 1)).piecesFor(load(withHot(4, 2, 1))))
        .containsExactly(40, 20, 10);
  }

  @Test
  void fewerKeysThanSlotsIsSkew() {
    assertThat(model(64, Estimate.each(200, p -> p < 5 ? 10 : 0)).hotPartitions()).hasSize(5);
  }

  @Test
  void aPartitionThatSparkHasSplitWellIsNotHot() {
    int[] tasks = IntStream.range(0, 201).map(p -> p < 200 ? 1 : 60).toArray();
    assertThat(new CostModel(load(withHot(8)), tasks, 64, 0).hotPartitions()).isEmpty();
  }

  @Test
  void aColdTaskOutweighsTheBlocksThatItOpens() {
    CostModel model = model(1000, withHot(8));
    assertThat(model.coldTaskNanos(0.003 * SECOND)).isBetween(0.05 * SECOND, 0.1 * SECOND);
    assertThat(model.coldTaskNanos(0.5 * SECOND)).isGreaterThan(4 * SECOND);
  }

  @Test
  void fewSlotsGetShortColdTasksButNotMany() {
    double[] small = Estimate.each(41, p -> p < 40 ? 0.1 : 80);
    assertThat(model(2, small).coldTaskNanos(0)).isEqualTo(0.25 * SECOND);
    assertThat(model(2, withHot(80)).coldTaskNanos(0)).isEqualTo(20 * SECOND / 64);
  }

  @Test
  void piecesAreCapped() {
    assertThat(model(100_000, withHot(1e6)).piecesFor(load(withHot(1e6)))).containsExactly(1024);
  }
}
