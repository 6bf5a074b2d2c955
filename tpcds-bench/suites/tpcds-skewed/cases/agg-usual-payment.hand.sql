-- By hand: count first, so that the first shuffle is on the value too.
SELECT ss_customer_sk, min(struct(-n, ss_net_paid)).ss_net_paid AS usual
FROM (SELECT ss_customer_sk, ss_net_paid, count(*) AS n
      FROM store_sales WHERE ss_net_paid IS NOT NULL GROUP BY ss_customer_sk, ss_net_paid)
GROUP BY ss_customer_sk;
