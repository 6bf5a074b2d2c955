-- Nearly every value is distinct, and each is an object on Spark's heap.
SELECT site, median(cost) AS middle, sum(cost) AS total FROM readings WHERE reading_id % 2 = 0 GROUP BY site;
