package io.unskew.exec.window;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;

/**
 * For each moving frame that ends with its key, the state of the rows from each chunk to that end.
 */
final class FollowingStates {
  private final Object[][][] from;
  private boolean isComplete = true;

  /** {@code totals} has the running functions' states over the whole key. */
  FollowingStates(FrameNeeds needs, List<Chunk> chunks, int rows, Object[][] totals) {
    this.from = new Object[chunks.size() + 1][needs.moving().size()][];
    for (int i = 0; i < needs.moving().size(); i++) {
      MovingFrame frame = needs.moving().get(i);
      if (frame.isOpen()) {
        int state = needs.indexOfRunning(frame.function());
        Expression magnitude = frame.magnitude();
        isComplete &=
            chunks.stream().allMatch(chunk -> chunk.states()[state] != null)
                && !(magnitude != null
                    && totals[needs.indexOfRunning(new Max(magnitude))][0] instanceof Double largest
                    && largest * rows >= frame.exactBelow());
        ResumableAggregate aggregate = new ResumableAggregate(frame.function(), needs.input());
        for (int at = chunks.size() - 1; at >= 0 && isComplete; at--) {
          aggregate.resume(0, chunks.get(at).states()[state]);
          if (at + 1 < chunks.size()) {
            aggregate.merge(from[at + 1][i]);
          }
          from[at][i] = aggregate.state();
        }
      }
    }
  }

  /** False if a sum could overflow or round, so that its rows must be added up in their order. */
  boolean isComplete() {
    return isComplete;
  }

  /** By moving frame; null where there are no such rows. */
  Object[][] from(int chunk) {
    return from[chunk];
  }
}
