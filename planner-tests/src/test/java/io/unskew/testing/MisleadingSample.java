package io.unskew.testing;

import io.unskew.exec.sample.KeySample;
import io.unskew.exec.sample.KeySampleExec;
import io.unskew.exec.sample.SampledRow;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Ways in which a sample can be wrong. Each rewrites the sampled rows in place. */
public enum MisleadingSample implements Consumer<KeySampleExec> {
  HONEST,
  /** It has no rows at all. */
  EMPTY,
  /** It has only its first eighth, about one map task's rows, which stand for all. */
  FIRST_TASK_ONLY,
  /** Every row looks like the first of its key. */
  ALL_TIES;

  @Override
  public void accept(KeySampleExec sampler) {
    List<KeySample.Weighted> rows = sampler.sample().rows();
    switch (this) {
      case EMPTY -> rows.clear();
      case FIRST_TASK_ONLY -> {
        List<KeySample.Weighted> first = List.copyOf(rows.subList(0, rows.size() / 8));
        rows.clear();
        first.forEach(
            row -> rows.add(new KeySample.Weighted(row.row(), row.mapIndex(), 8 * row.weight())));
      }
      case ALL_TIES -> {
        Map<Integer, SampledRow> firsts = new HashMap<>();
        rows.replaceAll(row ->
            new KeySample.Weighted(
                firsts.computeIfAbsent(row.row().keyHash(), hash -> row.row()),
                row.mapIndex(),
                row.weight()));
      }
      default -> {}
    }
  }
}
