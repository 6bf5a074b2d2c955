package io.unskew.decision;

/** A way of dividing hot rows. A rewrite uses one or more. */
public enum Technique {
  MAP_RANGES("map ranges"),
  ROW_HASH("row hash"),
  ROW_RANGES("row ranges"),
  REPLICATED_SIDE("replicated side"),
  TILES("tiles"),
  MATCH_PASS("match pass"),
  SALTED_AGGREGATE("salted aggregate"),
  VALUE_HASH("value hash"),
  SELECTION("parallel selection"),
  TREE_MERGE("tree merge"),
  ATTACHED_AGGREGATE("attached aggregate"),
  ORDER_RANGES("order ranges"),
  SERIAL_CARRY("serial carry");

  private final String label;

  Technique(String label) {
    this.label = label;
  }

  public String label() {
    return label;
  }
}
