package io.unskew.exec.join;

import io.unskew.compat.Exprs;
import java.io.Serializable;
import java.util.List;
import java.util.function.BiFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.jspecify.annotations.Nullable;

/**
 * What a join's condition says about the pairs that can match. The condition itself still decides
 * about each of those.
 *
 * @param bounds the index is sorted by the first
 * @param streamedParts parts of the condition that could fail for a streamed row. Where one does,
 *     no pair is skipped, so the error is raised exactly if Spark raises it
 * @param bufferedParts the same for a buffered row
 * @param cannotFail whether no pair raises an error once those parts have been tried
 * @param nearest if positive, only the matches with this many values of the first key are needed,
 *     from its limit on
 */
public record Band(
    List<Bound> bounds,
    List<Expression> streamedParts,
    List<Expression> bufferedParts,
    boolean cannotFail,
    int nearest)
    implements Serializable {

  Band boundTo(List<Attribute> streamed, List<Attribute> buffered) {
    return new Band(
        bounds.stream().map(bound -> bound.boundTo(streamed, buffered)).toList(),
        streamedParts.stream().map(part -> Exprs.bind(part, streamed)).toList(),
        bufferedParts.stream().map(part -> Exprs.bind(part, buffered)).toList(),
        cannotFail,
        nearest);
  }

  /** Null if the row raises an error. */
  @Nullable Object @Nullable [] limitsOf(InternalRow streamed) {
    return valuesOf(streamed, streamedParts, Bound::limitOf);
  }

  /** Null if the row raises an error. */
  @Nullable Object @Nullable [] keysOf(InternalRow buffered) {
    return valuesOf(buffered, bufferedParts, Bound::keyOf);
  }

  /** Whether a row with these keys or limits has no match at all. */
  boolean rulesOut(@Nullable Object[] values) {
    for (int i = 0; i < values.length; i++) {
      if (values[i] == null && !bounds.get(i).passesNull()) {
        return true;
      }
    }
    return false;
  }

  private @Nullable Object @Nullable [] valuesOf(
      InternalRow row,
      List<Expression> parts,
      BiFunction<Bound, InternalRow, @Nullable Object> value) {
    @Nullable Object[] values = new Object[bounds.size()];
    try {
      for (Expression part : parts) {
        part.eval(row);
      }
      for (int i = 0; i < values.length; i++) {
        values[i] = value.apply(bounds.get(i), row);
      }
      return values;
    } catch (Exception raisedByTheConditionIfAtAll) {
      return null;
    }
  }
}
