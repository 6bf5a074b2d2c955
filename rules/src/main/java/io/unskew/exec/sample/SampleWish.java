package io.unskew.exec.sample;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;

/**
 * What the operators after a shuffle want to know about its rows.
 *
 * @param columns sampled besides the keys
 * @param measuresBytes whether a join may hash these rows
 * @param measuresKeys whether a row for each key may be hashed
 * @param elements the length of the sequence that a row will be exploded into
 */
public record SampleWish(
    List<Expression> columns,
    boolean measuresBytes,
    boolean measuresKeys,
    Optional<Expression> elements) {
  public static final SampleWish KEYS_ONLY =
      new SampleWish(List.of(), false, false, Optional.empty());

  public SampleWish counting(Expression length) {
    return new SampleWish(columns, measuresBytes, measuresKeys, Optional.of(length));
  }
}
