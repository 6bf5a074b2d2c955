package io.unskew.exec;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;

/** The order in which a task reads the blocks of a shuffle. */
public enum BlockOrder {
  /** Several are fetched at once. */
  ARRIVAL,
  /** One at a time, in the order of the tasks that wrote them. */
  MAP_TASK;

  RDD<InternalRow> applyTo(RDD<InternalRow> shuffled) {
    return this == MAP_TASK ? new MapOrderRDD(shuffled) : shuffled;
  }

  /** What a plan says of it. */
  String suffix() {
    return this == MAP_TASK ? ", in order" : "";
  }
}
