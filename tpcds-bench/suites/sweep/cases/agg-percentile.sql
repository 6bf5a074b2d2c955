-- An aggregate that keeps every value.
SELECT account, percentile(cents, 0.9) AS p90 FROM payments GROUP BY account;
