package io.unskew.report.straggler;

/** Why one task took far longer than the rest of its stage, and what helps. */
public enum Cause {
  ONE_TASK(
      Kind.MORE_DATA,
      "it got all the data",
      "ask for more than coalesce(1) or repartition(1), or divide the source (no gzip; a"
          + " partitionColumn for JDBC); otherwise see this query's declined operators"),
  LARGE_INPUT(
      Kind.MORE_DATA,
      "one file, JDBC range or cached partition is far larger than the rest",
      "divide the source evenly (smaller files, no gzip, another partitionColumn), or"
          + " repartition(n) after reading"),
  LARGE_GROUP(
      Kind.MORE_DATA,
      "a function of yours gets a hot group whole",
      "group by more columns, or aggregate before calling it"),
  LARGE_PARTITION(
      Kind.MORE_DATA,
      "one shuffle partition is far larger than the rest",
      "if it comes from repartition(col), use the REBALANCE(col) hint or add a column; otherwise"
          + " see this query's declined operators"),
  LARGE_OUTPUT(
      Kind.MORE_DATA,
      "the task turned as many rows as the rest into far more",
      "look for a join or explode that multiplies one key's rows, and repartition(n) before it"),
  COSTLY_ROWS(
      Kind.SLOWER,
      "a function, an explosion or a nested-loop join takes long for this task's rows",
      "see this query's declined operators, or repartition(n) before that step"),
  GARBAGE_COLLECTION(
      Kind.SLOWER, "the time went to garbage collection", "give the executors more memory"),
  SHUFFLE_FETCH(
      Kind.SLOWER,
      "the time went to waiting for shuffle blocks",
      "check the network and the disks of the hosts that serve them"),
  SPILL(
      Kind.SLOWER,
      "the task spilled to disk",
      "give the executors more memory or fewer cores, or use more partitions"),
  SLOW_HOST(
      Kind.SLOWER,
      "the host was slow, unless these rows cost more to process",
      "set spark.speculation=true");

  /** Splitting helps with the first kind only. */
  public enum Kind {
    MORE_DATA("more data"),
    SLOWER("same data, slower");

    private final String label;

    Kind(String label) {
      this.label = label;
    }

    public String label() {
      return label;
    }
  }

  private final Kind kind;
  private final String explanation;
  private final String remedy;

  Cause(Kind kind, String explanation, String remedy) {
    this.kind = kind;
    this.explanation = explanation;
    this.remedy = remedy;
  }

  public Kind kind() {
    return kind;
  }

  public String explanation() {
    return explanation;
  }

  public String remedy() {
    return remedy;
  }
}
