-- A join that AQE never splits.
SELECT a.holder, p.payment_id, p.memo FROM accounts a LEFT JOIN payments p ON a.account = p.account;
