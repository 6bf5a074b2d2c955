-- Many hot groups of falling weight.
SELECT sensor, percentile_disc(0.9) WITHIN GROUP (ORDER BY level) AS p90, count(*) AS n FROM readings GROUP BY sensor;
