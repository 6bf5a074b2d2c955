CREATE TEMPORARY VIEW ranked AS
SELECT row_number() OVER (PARTITION BY IF(id % 10 < 9, 0, id) ORDER BY -id) AS n
FROM range(0, 3000000, 1, 4);

SET spark.unskew.dryRun=true;
SELECT sum(n) FROM ranked;
SET spark.unskew.dryRun=false;
SELECT sum(n) FROM ranked;
SELECT operator, action, detail, hot_keys, splits, saved_ms FROM unskew_report();
