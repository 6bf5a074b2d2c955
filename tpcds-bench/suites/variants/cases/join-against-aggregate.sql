-- One side comes from an aggregate in the same stage, so AQE splits neither.
SELECT o.order_id, o.amount, t.largest
FROM orders o JOIN (SELECT merchant, max(amount) AS largest FROM orders GROUP BY merchant) t ON o.merchant = t.merchant;
