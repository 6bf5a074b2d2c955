package io.unskew.window;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/**
 * The summary of a run of sorted rows, which a task can fetch by itself.
 *
 * @param piece the range that it is part of
 * @param index its place in that range
 * @param last its last row, if there is a RANGE frame
 * @param states for each running function, its state over these rows alone; null if there is none
 * @param values for each IGNORE NULLS offset, the rows that have a value
 * @param furthest for each RANGE edge, the row whose bound is the latest in the order
 * @param hasFailed whether evaluating a bound or an offset's input raised an error
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Chunk(
    int piece,
    int index,
    int rows,
    UnsafeRow first,
    UnsafeRow last,
    Object[][] states,
    int[] values,
    UnsafeRow[] furthest,
    boolean hasFailed)
    implements Serializable {}
