-- A join that AQE splits once the hot partition is large enough.
SELECT p.payment_id, p.memo, a.holder FROM payments p JOIN accounts a ON p.account = a.account;
