-- The hot side builds the hash table.
SELECT /*+ SHUFFLE_HASH(o) */ p.title, o.order_id FROM products p LEFT JOIN orders o ON p.product_id = o.product_id;
