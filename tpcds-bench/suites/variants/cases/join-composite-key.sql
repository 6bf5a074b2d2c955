-- A hot pair of columns, on the side that AQE cannot split.
SELECT s.name, o.order_id, o.amount FROM shops s LEFT JOIN orders o ON s.region = o.region AND s.shop = o.shop;
