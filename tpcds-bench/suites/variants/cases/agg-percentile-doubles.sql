-- Nearly every value is distinct.
SELECT site, percentile(level, array(0.5, 0.99)) AS p FROM readings GROUP BY site;
