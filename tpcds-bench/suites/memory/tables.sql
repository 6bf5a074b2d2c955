-- Group 0 holds the numbers from 0 to ${rows} - 1 in a scattered order, so its median is known.
CREATE TABLE samples USING parquet AS
SELECT 0L AS batch, CAST(id * 1000000007 % ${rows} AS DOUBLE) AS value FROM range(0, ${rows}, 1, 64)
UNION ALL
SELECT 1 + id % 100, CAST(id AS DOUBLE) FROM range(0, ${rows} DIV 20, 1, 4);
