-- One task merges a large sketch from every map task. While the sketches are sparse, as on the small
-- copy, the estimate depends on the order of merging, in plain Spark too.
-- tolerance: 0.001
SELECT CAST(hll_sketch_estimate(hll_sketch_agg(order_id, 21)) AS DOUBLE) AS distinct_orders FROM orders;
