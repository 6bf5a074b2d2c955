package io.unskew.exec.window;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** The keys and the order of a sampled row, and the rows that it stands for. */
public record Point(UnsafeRow values, double weight) implements Serializable {}
