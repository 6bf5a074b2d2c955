package io.unskew.join;

import io.unskew.compat.Exprs;
import io.unskew.split.Spread;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** One input of a join, in pieces, with its keys. */
public record JoinSide(Spread rows, List<Expression> keys) {
  /** A hash table cannot spill, so one is built only from a piece known to be this small. */
  private static final double MAX_HASHED_BYTES = 16 << 20;

  boolean fitsHashTable() {
    return rows.largestBytes() <= MAX_HASHED_BYTES
        && keys.stream().allMatch(key -> Exprs.isBinaryStable(key.dataType()));
  }
}
