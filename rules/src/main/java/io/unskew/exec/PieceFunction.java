package io.unskew.exec;

import io.unskew.compat.Scala;
import java.io.Serializable;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.Iterator;

/** Turns the rows of one partition into other rows. Each task has a copy of its own. */
public interface PieceFunction extends Serializable {
  Iterator<InternalRow> apply(int piece, Iterator<InternalRow> rows);

  default RDD<InternalRow> over(RDD<InternalRow> input) {
    return Scala.mapPartitions(input, InternalRow.class, (piece, rows) -> apply((int) piece, rows));
  }
}
