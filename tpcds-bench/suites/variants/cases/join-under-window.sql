-- The window reuses the join's partitioning.
SELECT o.order_id, p.title, rank() OVER (PARTITION BY o.product_id ORDER BY o.amount DESC) AS place
FROM orders o JOIN products p ON o.product_id = p.product_id
WHERE o.order_id % 2 = 0;
