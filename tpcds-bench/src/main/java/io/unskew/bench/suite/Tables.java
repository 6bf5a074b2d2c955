package io.unskew.bench.suite;

import org.apache.spark.sql.SparkSession;

/** The tables that a suite's cases read, at one size and one degree of skew. */
public interface Tables {
  /** Puts the tables that {@code sql} names in the session's catalog, generating missing ones. */
  void open(SparkSession spark, String sql);

  /** The same tables with no skew. */
  Tables even();

  /** A copy that is cheap to query, for warming up. */
  Tables small();

  /** A number in proportion to the rows. */
  double size();
}
