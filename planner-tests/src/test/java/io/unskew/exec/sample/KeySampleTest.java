package io.unskew.exec.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.unskew.cost.Estimate;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class KeySampleTest {
  private static final int ROW_BYTES = 32;
  private static final int HOT = 42;

  /** A task of {@code rows} rows, 40% of them hot, that keeps about 16. */
  private static TaskSample task(int mapIndex, int rows) {
    SplittableRandom random = new SplittableRandom(mapIndex);
    TaskSample sample = new TaskSample(mapIndex, Double.MAX_VALUE, new ExactCounts(0, 0, 0));
    for (int i = 0; i < rows; i++) {
      double priority = random.nextExponential() / ROW_BYTES;
      if (priority < sample.threshold) {
        int key = random.nextInt(10) < 4 ? HOT : random.nextInt();
        sample.add(new SampledRow(priority, key, false, ROW_BYTES, new byte[16]), 8);
      }
    }
    return sample;
  }

  @Test
  void staysBoundedAndAccurateOverAHundredThousandMapTasks() {
    KeySample merged = new KeySample();
    int mostRetained = 0;
    for (int mapIndex = 0; mapIndex < 100_000; mapIndex++) {
      merged.add(task(mapIndex, 50));
      mostRetained = Math.max(mostRetained, merged.retainedRows());
    }
    assertThat(mostRetained).isLessThanOrEqualTo(3 * KeySample.SIZE);
    assertThat(merged.rows()).hasSize(KeySample.SIZE);
    assertThat(merged.keys().get(HOT).rows()).isCloseTo(2_000_000, withinPercentage(5));
    assertThat(merged.keys().values().stream().filter(KeyCount::isCertain)).hasSize(1);
  }

  @Test
  void countsARepeatedTaskOnce() {
    KeySample merged = new KeySample();
    merged.add(task(0, 10));
    merged.add(task(0, 10));
    assertThat(merged.rows()).hasSize(10);
  }

  @Test
  void seesSkewThatAveragedBlockSizesHide() {
    KeySample merged = new KeySample();
    IntStream.range(0, 500).forEach(mapIndex -> merged.add(task(mapIndex, 1000)));
    long[] flat = new long[4000];
    Arrays.fill(flat, 1000);
    Estimate load = Estimate.ofShuffle(flat, 500_000, 500_000.0 * ROW_BYTES, merged.keys());
    assertThat(load.rows()[HOT]).isCloseTo(200_000, withinPercentage(10));
  }
}
