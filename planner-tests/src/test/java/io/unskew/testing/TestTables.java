package io.unskew.testing;

import org.apache.spark.sql.SparkSession;

/** Small skewed tables with awkward values. Each is the same on every run. */
public final class TestTables {
  private TestTables() {}

  public static void create(SparkSession session) {
    // k: 45% are 7, 20% NULL, 10% 8. t has heavy ties and NULLs; id is unique.
    session
        .sql(
            """
            SELECT id,
              CASE WHEN h1 < 45 THEN 7 WHEN h1 < 65 THEN NULL WHEN h1 < 75 THEN 8 ELSE h2 % 20 END AS k,
              CAST(h2 % 3 AS INT) AS k2,
              CASE WHEN h3 < 60 THEN 'hot' WHEN h3 < 70 THEN NULL ELSE concat('s', h2 % 9) END AS s,
              CASE WHEN h4 < 8 THEN NULL WHEN h4 < 50 THEN 10 ELSE CAST(h2 % 25 AS INT) END AS t,
              IF(h5 < 25, NULL, h3 - 30) AS v,
              CASE WHEN h5 < 5 THEN NULL WHEN h5 < 10 THEN double('NaN') WHEN h5 < 15 THEN -0.0D
                   WHEN h5 < 20 THEN 0.0D ELSE (h4 - 40) / 7D END AS d,
              (h2 - 50) / 7D * pow(10, h3 % 9) AS f,
              IF(h4 < 10, NULL, CAST((h5 - 40) / 4 AS DECIMAL(12, 2))) AS m,
              timestamp'2024-01-28 00:00:00' + make_dt_interval(0, CAST(h2 * 11 + h5 AS INT)) AS ts
            FROM (SELECT id, pmod(xxhash64(id, 1), 100) AS h1, pmod(xxhash64(id, 2), 100) AS h2,
                    pmod(xxhash64(id, 3), 100) AS h3, pmod(xxhash64(id, 4), 100) AS h4,
                    pmod(xxhash64(id, 5), 100) AS h5
                  FROM range(0, 240, 1, 4))
            """)
        .createOrReplaceTempView("facts");
    // Key 7 three times, two of them identical rows; a NULL key; keys on either side only.
    session
        .sql(
            """
            SELECT CASE WHEN id >= 25 THEN 7 WHEN id = 24 THEN NULL ELSE id END AS k,
              concat('n', least(id, 25)) AS name, least(id, 25) * 3 - 20 AS w
            FROM range(0, 27, 1, 2) WHERE id % 5 <> 3
            """)
        .createOrReplaceTempView("dims");
  }
}
