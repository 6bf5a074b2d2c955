-- An ordered window.
SELECT payment_id, memo, sum(cents) OVER (PARTITION BY account ORDER BY paid, payment_id) AS balance FROM payments;
