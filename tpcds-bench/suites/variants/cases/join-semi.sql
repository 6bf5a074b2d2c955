-- EXISTS against a table with hot keys.
SELECT m.name FROM merchants m
WHERE EXISTS (SELECT 1 FROM orders o WHERE o.merchant = m.merchant AND o.amount < m.tier * 10);
