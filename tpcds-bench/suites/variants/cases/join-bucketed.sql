-- Only the hot side is shuffled.
SELECT o.order_id, o.amount, m.name FROM orders o JOIN merchants_bucketed m ON o.merchant = m.merchant;
