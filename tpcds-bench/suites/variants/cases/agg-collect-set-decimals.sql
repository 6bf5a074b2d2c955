-- Sets of nearly distinct decimals under Zipf keys.
SELECT sensor, size(collect_set(cost)) AS costs FROM readings GROUP BY sensor;
