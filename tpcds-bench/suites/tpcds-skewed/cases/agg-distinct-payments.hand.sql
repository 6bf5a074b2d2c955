-- By hand: salt the hot customers on the value, so that their partial sets are disjoint.
SELECT ss_customer_sk, CAST(sum(payments) AS INT) AS payments
FROM (SELECT ss_customer_sk, IF(ss_customer_sk <> 1, 0, pmod(hash(ss_net_paid), 64)) AS salt,
             size(collect_set(ss_net_paid)) AS payments
      FROM store_sales GROUP BY ss_customer_sk, salt)
GROUP BY ss_customer_sk;
