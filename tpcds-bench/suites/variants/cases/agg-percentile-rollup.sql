-- The grand total is one more hot group.
SELECT site, median(level) AS middle FROM readings WHERE reading_id % 2 = 0 GROUP BY ROLLUP (site);
