-- Many hot keys of falling weight.
SELECT o.order_id, o.amount, p.title FROM orders o JOIN products p ON o.product_id = p.product_id;
