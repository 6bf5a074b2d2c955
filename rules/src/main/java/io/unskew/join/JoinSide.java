package io.unskew.join;

import io.unskew.split.Spread;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** One input of a join, in pieces, with its keys. */
public record JoinSide(Spread rows, List<Expression> keys) {}
