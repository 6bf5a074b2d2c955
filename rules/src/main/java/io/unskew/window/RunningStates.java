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
  private boolean hasFailed;

  RunningStates(
      FrameNeeds needs, List<Chunk> chunks, int size, Function<Chunk, Iterator<InternalRow>> read) {
    List<Expression> functions =
        needs.running().stream().map(FrameNeeds.Running::function).toList();
    List<Fold> folds = functions.stream().map(f -> new Fold(f, needs.input())).toList();
    folds.forEach(fold -> fold.start(size));
    this.before = new Object[chunks.size() + 1][][];
    before[0] = statesOf(folds);
    for (int at = 0; at < chunks.size() && !hasFailed; at++) {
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
    }
  }

  /** Whether a function raised an error on the way. Only the first states are valid then. */
  boolean hasFailed() {
    return hasFailed;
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
    } catch (RuntimeException leftToTheReplay) {
      return false;
    }
  }

  private void replay(Fold[] folds, Iterator<InternalRow> rows) {
    while (!hasFailed && rows.hasNext()) {
      InternalRow row = rows.next();
      try {
        for (Fold fold : folds) {
          fold.update(row);
        }
      } catch (Exception raisedLaterIfAtAll) {
        hasFailed = true;
      }
    }
  }

  private static Object[][] statesOf(List<Fold> folds) {
    return folds.stream().map(Fold::state).toArray(Object[][]::new);
  }
}
