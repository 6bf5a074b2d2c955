-- A window with no order.
SELECT payment_id, memo, sum(cents) OVER (PARTITION BY account) AS total FROM payments;
