-- Three hot string keys.
SELECT o.order_id, o.amount, m.name FROM orders o JOIN merchants m ON o.merchant = m.merchant;
