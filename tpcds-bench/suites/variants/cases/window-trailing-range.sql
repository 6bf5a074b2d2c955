-- A trailing time range on a composite key.
SELECT reading_id, count(*) OVER w AS n, max(level) OVER w AS peak FROM readings
WINDOW w AS (PARTITION BY plant, line ORDER BY taken RANGE BETWEEN INTERVAL 2 MINUTES PRECEDING AND CURRENT ROW);
