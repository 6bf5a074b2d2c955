-- Spark holds every value of a group in one task's heap.
SELECT batch, median(value) AS middle FROM samples GROUP BY batch;
