-- One task merges a large sketch from every map task.
SELECT hll_sketch_estimate(hll_sketch_agg(order_id, 21)) AS distinct_orders FROM orders;
