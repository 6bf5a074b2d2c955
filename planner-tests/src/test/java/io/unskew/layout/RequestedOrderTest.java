package io.unskew.layout;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.testing.Comparison;
import io.unskew.testing.ManyCases;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Queries that sort their rows, and can see that order. */
@ManyCases
class RequestedOrderTest {
  private static final String ORDERED =
      "SELECT id, t, sum(v) OVER (ORDER BY id) AS r FROM facts ORDER BY id";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, last(v) OVER (PARTITION BY k ORDER BY t) FROM (SELECT * FROM facts ORDER BY f, id)",
        "SELECT id, collect_list(v) OVER (PARTITION BY k) FROM (SELECT * FROM facts SORT BY f, id)",
        "SELECT k, collect_list(v) FROM (SELECT /*+ REPARTITION(k) */ * FROM (SELECT * FROM facts SORT BY f, id)) GROUP BY k"
      })
  void keepsAnOrderThatWasMadeBeforeTheShuffle(String sql) {
    assertThat(Comparison.of(sql).compare().decisions())
        .anyMatch(made -> made.reason().equals(Optional.of(Reason.ORDER_RELIED_ON)));
  }

  @Test
  @Tag("spark-4")
  void keepsTheOrderOfACorrelatedLimit() {
    keepsAnOrderThatWasMadeBeforeTheShuffle(
        "SELECT k, (SELECT v FROM facts a WHERE a.k = b.k ORDER BY f, id LIMIT 1) FROM dims b");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, rank() OVER (PARTITION BY k ORDER BY t) FROM (SELECT * FROM facts SORT BY f)",
        "SELECT id, lag(v) OVER (PARTITION BY k ORDER BY ts, id) FROM (SELECT * FROM facts ORDER BY k, ts)"
      })
  void splitsSortedInputWhoseOrderCannotShow(String sql) {
    Comparison.of(sql).isRewritten(Technique.ORDER_RANGES);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        """
        SELECT x, y FROM (SELECT id, rank() OVER (ORDER BY f) AS x FROM facts)
          JOIN (SELECT id, rank() OVER (ORDER BY ts) AS y FROM facts) USING (id) ORDER BY id\
        """,
        """
        SELECT n + rank() OVER (PARTITION BY k ORDER BY id)
        FROM (SELECT id, k, rank() OVER (ORDER BY f) AS n FROM facts) ORDER BY k, id\
        """,
        """
        SELECT max(concat(s, n)) FROM (SELECT t, s, rank() OVER (ORDER BY id) AS n FROM facts)
        GROUP BY t ORDER BY t\
        """
      })
  void keepsADroppedOrderByWhoseKeyIsNotSelected(String sql) {
    Comparison.of(sql).inOrder().isRewritten(Technique.RESTORED_LAYOUT);
  }

  @Test
  void keepsADroppedOrderByUnderAnotherSort() {
    Comparison comparison =
        Comparison.of(
                """
                SELECT x, monotonically_increasing_id() AS n
                FROM (SELECT x FROM (SELECT id, rank() OVER (ORDER BY f) AS x FROM facts)
                        JOIN (SELECT id FROM (SELECT id, rank() OVER (ORDER BY ts) AS y FROM facts) WHERE y % 9 > 0)
                        USING (id) ORDER BY id)
                SORT BY x\
                """)
            .isDeclined(Reason.ORDER_RELIED_ON);
    assertThat(comparison.plan()).contains("Sort [x");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, r, monotonically_increasing_id() FROM (%s)",
        "SELECT /*+ COALESCE(2) */ * FROM (%s)",
        "SELECT * FROM (%s) OFFSET 200"
      })
  void readsOrderedPiecesAsOnePartitionWhereThatShows(String outer) {
    Comparison comparison =
        Comparison.of(outer.formatted(ORDERED)).inOrder().isRewritten(Technique.ORDER_RANGES);
    assertThat(comparison.plan()).contains("ChainPieces");
  }

  @Test
  void keepsTheOrderOfAGroupThatSpansSeveralWindowPartitions() {
    String query =
        """
        SELECT k, collect_list(id * 1000 + n)
        FROM (SELECT *, row_number() OVER (PARTITION BY k, %s ORDER BY id) AS n
              FROM (SELECT /*+ REPARTITION(k) */ * FROM facts))
        GROUP BY k\
        """;
    Comparison.of(query.formatted("s")).isDeclined(Reason.ORDER_RELIED_ON);
    Comparison.of(query.formatted("s") + ", s")
        .with("spark.sql.execution.replaceHashWithSortAgg", false)
        .isRewritten(Technique.ORDER_RANGES);
  }
}
