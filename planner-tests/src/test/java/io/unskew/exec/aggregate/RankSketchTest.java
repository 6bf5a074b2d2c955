package io.unskew.exec.aggregate;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class RankSketchTest {
  @Property(tries = 20, seed = "7")
  void bracketsHoldTheirRanksAndLittleElse(
      @ForAll long seed, @ForAll @IntRange(min = 1, max = 80) int parts) {
    SplittableRandom random = new SplittableRandom(seed);
    List<Long> all = new ArrayList<>();
    RankSketch merged = new RankSketch();
    for (int part = 0; part < parts; part++) {
      WeightedKeys keys = new WeightedKeys(0);
      // Parts cover different, overlapping stretches, on both sides of zero.
      long centre = random.nextLong(-1_000_000_000, 1_000_000_000);
      for (int i = random.nextInt(1, 10_000); i > 0; i--) {
        long key = centre + random.nextLong(-500_000_000, 500_000_000);
        int count = random.nextInt(1, 3);
        keys.add(key, count);
        all.addAll(Collections.nCopies(count, key));
      }
      RankSketch outline = new RankSketch();
      outline.add(keys);
      merged.add(RankSketch.deserialize(outline.serialize()));
    }
    long[] sorted = all.stream().mapToLong(Long::longValue).sorted().toArray();

    for (double fraction : new double[] {0, random.nextDouble(), 1}) {
      long[] bracket = merged.brackets(new double[] {fraction});
      double position = (sorted.length - 1) * fraction;
      assertThat(bracket[0]).isLessThanOrEqualTo(sorted[(int) Math.floor(position)]);
      assertThat(bracket[1]).isGreaterThanOrEqualTo(sorted[(int) Math.ceil(position)]);
      assertThat(
              Arrays.stream(sorted).filter(key -> key >= bracket[0] && key <= bracket[1]).count())
          .isLessThan(20 + sorted.length / 300);
    }
  }
}
