-- EXISTS under an OR, which Spark plans as an existence join.
SELECT p.title FROM products p
WHERE p.title LIKE '0%'
   OR EXISTS (SELECT 1 FROM orders o WHERE o.product_id = p.product_id AND o.amount * 100 < p.product_id);
