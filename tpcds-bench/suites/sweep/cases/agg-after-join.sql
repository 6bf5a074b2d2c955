-- An aggregate on the join's partitioning.
SELECT p.account, count(*) AS n, sum(p.cents) AS cents, max(a.holder) AS holder, sum(length(p.memo)) AS memos
FROM payments p JOIN accounts a ON p.account = a.account
GROUP BY p.account;
