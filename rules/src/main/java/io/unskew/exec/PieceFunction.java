package io.unskew.exec;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.Iterator;

/** Turns the rows of one partition into other rows. Each task has a copy of its own. */
public interface PieceFunction extends Serializable {
  Iterator<InternalRow> apply(int piece, Iterator<InternalRow> rows);
}
