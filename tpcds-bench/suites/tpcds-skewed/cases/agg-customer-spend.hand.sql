-- By hand, in two phases.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT c_customer_sk, max(c_last_name) AS name, sum(ss_net_paid) AS paid, count(DISTINCT ss_item_sk) AS items
FROM store_sales JOIN customer ON ss_customer_sk = c_customer_sk WHERE c_customer_sk <> 1
GROUP BY c_customer_sk
UNION ALL
SELECT /*+ BROADCAST(customer) */ c_customer_sk, max(c_last_name), sum(ss_net_paid), count(DISTINCT ss_item_sk)
FROM store_sales JOIN customer ON ss_customer_sk = c_customer_sk WHERE c_customer_sk = 1
GROUP BY c_customer_sk;
