-- Each customer's most frequent payment, the smallest on ties.
SELECT ss_customer_sk, mode(ss_net_paid, true) AS usual
FROM store_sales WHERE ss_net_paid IS NOT NULL GROUP BY ss_customer_sk;
