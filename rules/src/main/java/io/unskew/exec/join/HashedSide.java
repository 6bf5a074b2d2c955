package io.unskew.exec.join;

import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.jspecify.annotations.Nullable;

/** The side of a hash join that is in Spark's hash table. */
final class HashedSide implements BufferedSide {
  private final HashedRelation table;
  private final UnsafeProjection streamedKey;

  /** The keys that took a long scan, which may come to have an index. */
  private final Map<UnsafeRow, KeyRows> large = new HashMap<>();

  private @Nullable KeyRows latest;
  private UnsafeRow latestKey = new UnsafeRow(0);

  /** The keys are bound to the streamed columns. */
  HashedSide(HashedRelation table, List<Expression> streamedKeys) {
    this.table = table;
    this.streamedKey = Exprs.projection(Joins.hashTableKeys(streamedKeys), List.of());
  }

  @Override
  public @Nullable KeyRows rowsFor(InternalRow streamed) {
    if (latest != null && latest.compared() >= KeyRows.FEW_ROWS) {
      large.put(latestKey, latest);
    }
    latest = null;
    UnsafeRow key = streamedKey.apply(streamed);
    KeyRows known = large.get(key);
    if (known != null || key.anyNull()) {
      return known;
    }
    UnsafeRow kept = key.copy();
    latestKey = kept;
    latest = new KeyRows(() -> Joins.rowsOf(table, kept));
    return latest;
  }
}
