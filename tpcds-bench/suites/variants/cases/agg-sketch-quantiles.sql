-- One task merges a large summary from every map task. The result depends on the order of merging.
-- tolerance: 0.001
SELECT site, percentile_approx(level, array(0.5, 0.99), 100000) AS p FROM readings GROUP BY site;
