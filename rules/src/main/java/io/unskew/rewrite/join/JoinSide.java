package io.unskew.rewrite.join;

import io.unskew.rewrite.Pieces;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** One input of a join, in pieces, with its keys. */
public record JoinSide(Pieces rows, List<Expression> keys) {}
