package io.unskew.window;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** The state of each running function at the start of each chunk of one key, and at its end. */
final class RunningStates {
  private final Object[][][] before;
  private boolean isComplete;

  /** Gives up at a state of more than {@code mostBytes}, of which every range would get a copy. */
  RunningStates(
      FrameNeeds needs,
      List<Chunk> chunks,
      int size,
      long mostBytes,
      Function<Chunk, Iterator<InternalRow>> read) {
    List<Expression> functions =
        needs.running().stream().map(FrameNeeds.Running::function).toList();
    List<Fold> folds = functions.stream().map(f -> new Fold(f, needs.input())).toList();
    folds.forEach(fold -> fold.start(size));
    this.before = new Object[chunks.size() + 1][][];
    before[0] = statesOf(folds);
    isComplete = chunks.stream().allMatch(Chunk::isComplete);
    for (int at = 0; at < chunks.size() && isComplete; at++) {
      List<Fold> replayed = new ArrayList<>();
      for (int i = 0; i < folds.size(); i++) {
        Carry carry = Carry.of(functions.get(i));
        if (!pass(carry, folds.get(i), size, chunks.get(at), chunks.get(at).states()[i])) {
          folds.get(i).resume(size, before[at][i]);
          replayed.add(folds.get(i));
        }
      }
      if (!replayed.isEmpty()) {
        replay(replayed.toArray(Fold[]::new), read.apply(chunks.get(at)));
      }
      before[at + 1] = statesOf(folds);
      isComplete &= Fold.bytesOf(before[at + 1]) <= mostBytes;
    }
  }

  /**
   * False if a function raised an error or grew too large. Only the first states are valid then.
   */
  boolean isComplete() {
    return isComplete;
  }

  Object[][] before(int chunk) {
    return before[chunk];
  }

  private static boolean pass(
      Carry carry, Fold fold, int size, Chunk chunk, Object @Nullable [] ofChunk) {
    if (carry == Carry.REPLAY || (carry.foldsChunks() && ofChunk == null)) {
      return false;
    }
    try {
      carry.pass(fold, size, chunk, ofChunk == null ? new Object[0] : ofChunk);
      return true;
    } catch (ArithmeticException overflowThatTheReplayLocates) {
      return false;
    }
  }

  private void replay(Fold[] folds, Iterator<InternalRow> rows) {
    while (isComplete && rows.hasNext()) {
      InternalRow row = rows.next();
      try {
        for (Fold fold : folds) {
          fold.update(row);
        }
      } catch (Exception raisedLaterIfAtAll) {
        Fold.requireCausedByData(raisedLaterIfAtAll);
        isComplete = false;
      }
    }
  }

  private static Object[][] statesOf(List<Fold> folds) {
    return folds.stream().map(Fold::state).toArray(Object[][]::new);
  }
}
