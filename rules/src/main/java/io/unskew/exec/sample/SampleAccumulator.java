package io.unskew.exec.sample;

import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;

/**
 * Carries one sample from each map task to the driver. It has no name, so it stays out of the UI
 * and the event log.
 */
final class SampleAccumulator extends AccumulatorV2<TaskSample, String> {
  private volatile @Nullable TaskSample ofTask;
  private transient @Nullable KeySample merged;

  synchronized KeySample merged() {
    if (merged == null) {
      merged = new KeySample();
    }
    return merged;
  }

  @Override
  public boolean isZero() {
    return ofTask == null;
  }

  @Override
  public AccumulatorV2<TaskSample, String> copy() {
    SampleAccumulator copy = new SampleAccumulator();
    copy.ofTask = ofTask;
    return copy;
  }

  @Override
  public void reset() {
    ofTask = null;
  }

  @Override
  public void add(TaskSample sample) {
    ofTask = sample;
  }

  @Override
  public void merge(AccumulatorV2<TaskSample, String> other) {
    TaskSample sample = ((SampleAccumulator) other).ofTask;
    if (sample != null) {
      merged().add(sample);
    }
  }

  /** Heartbeats and listeners may print the value, so it holds no data. */
  @Override
  public String value() {
    return "key sample";
  }
}
