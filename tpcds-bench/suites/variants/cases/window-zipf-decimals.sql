-- A running decimal total under Zipf keys.
SELECT reading_id, sum(cost) OVER (PARTITION BY sensor ORDER BY taken, reading_id) AS total FROM readings;
