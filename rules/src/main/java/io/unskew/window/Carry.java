package io.unskew.window;

import io.unskew.split.OrderSensitivity;
import org.apache.spark.sql.catalyst.expressions.CumeDist;
import org.apache.spark.sql.catalyst.expressions.DenseRank;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NTile;
import org.apache.spark.sql.catalyst.expressions.PercentRank;
import org.apache.spark.sql.catalyst.expressions.Rank;
import org.apache.spark.sql.catalyst.expressions.RowNumber;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.CollectList;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.expressions.aggregate.Last;
import org.apache.spark.sql.catalyst.expressions.aggregate.MaxMinBy;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.LongType;

/** How a running function's state gets past a chunk of rows, without reading them if it can. */
enum Carry {
  /** The state is a count of rows. */
  COUNT {
    @Override
    void pass(Fold fold, int size, Chunk chunk, Object[] ofChunk) {
      fold.resume(size, new Object[] {(int) fold.state()[0] + chunk.rows()});
    }
  },

  /**
   * The state is (rows, bucket, end of bucket, ...), and only a bucket's first row changes more.
   */
  NTILE {
    @Override
    void pass(Fold fold, int size, Chunk chunk, Object[] ofChunk) {
      Object[] state = fold.state();
      int end = (int) state[0] + chunk.rows();
      while ((int) state[2] < end) {
        state[0] = state[2];
        fold.resume(size, state);
        fold.update(chunk.first());
        state = fold.state();
      }
      state[0] = end;
      fold.resume(size, state);
    }
  },

  /** The state is (rank, next row number, last order...). The first row may tie with the last. */
  RANK {
    @Override
    void pass(Fold fold, int size, Chunk chunk, Object[] ofChunk) {
      fold.update(chunk.first());
      Object[] afterFirst = fold.state();
      int rowsBefore = (int) afterFirst[1] - 2;
      Object[] state = ofChunk.clone();
      state[0] = (int) ofChunk[0] == 1 ? (int) afterFirst[0] : rowsBefore + (int) ofChunk[0];
      state[1] = rowsBefore + (int) ofChunk[1];
      fold.resume(size, state);
    }
  },

  /** The state is (rank, last order...). */
  DENSE_RANK {
    @Override
    void pass(Fold fold, int size, Chunk chunk, Object[] ofChunk) {
      fold.update(chunk.first());
      Object[] state = ofChunk.clone();
      state[0] = (int) fold.state()[0] + (int) ofChunk[0] - 1;
      fold.resume(size, state);
    }
  },

  /** Merging the chunk's own state gives exactly what its rows would. */
  MERGE {
    @Override
    void pass(Fold fold, int size, Chunk chunk, Object[] ofChunk) {
      fold.merge(ofChunk);
    }
  },

  /** The rows must be read, in order. Always right, and the only way for floating-point sums. */
  REPLAY {
    @Override
    void pass(Fold fold, int size, Chunk chunk, Object[] ofChunk) {
      throw new IllegalStateException("The rows must be read");
    }
  };

  /** Decimal sums get ten more digits than their input, if the type has room for them. */
  private static final int MAX_PRECISION_WITHOUT_OVERFLOW = 28;

  /**
   * Moves {@code fold} past the chunk.
   *
   * @param size the rows of the whole key
   * @param ofChunk the function's state over the chunk's rows alone, if {@link #foldsChunks}
   */
  abstract void pass(Fold fold, int size, Chunk chunk, Object[] ofChunk);

  boolean foldsChunks() {
    return this == RANK || this == DENSE_RANK || this == MERGE;
  }

  static Carry of(Expression function) {
    if (function instanceof RowNumber || function instanceof CumeDist) {
      return COUNT;
    } else if (function instanceof NTile) {
      return NTILE;
    } else if (function instanceof Rank || function instanceof PercentRank) {
      return RANK;
    } else if (function instanceof DenseRank) {
      return DENSE_RANK;
    }
    boolean mergesInOrder =
        function instanceof First
            || function instanceof Last
            || function instanceof MaxMinBy
            || function instanceof CollectList
            // Exact unless it raises an overflow. try_sum, which does not, has a second field.
            || (function instanceof Sum sum
                && OrderSensitivity.ignoresOrder(sum)
                && sum.aggBufferAttributes().size() == 1);
    return mergesInOrder || isExactInAnyOrder(function) ? MERGE : REPLAY;
  }

  /** Whether no regrouping of the rows changes a bit of the result, or whether it overflows. */
  static boolean isExactInAnyOrder(Expression function) {
    if (!(function instanceof Sum || function instanceof Average)) {
      return OrderSensitivity.ignoresOrder(function);
    }
    DataType input = function.children().head().dataType();
    if (input instanceof DecimalType decimal) {
      return decimal.precision() <= MAX_PRECISION_WITHOUT_OVERFLOW;
    }
    return function instanceof Sum && input instanceof IntegralType && !(input instanceof LongType);
  }
}
