-- An aggregate that keeps every distinct value.
SELECT account, size(collect_set(cents)) AS amounts FROM payments GROUP BY account;
