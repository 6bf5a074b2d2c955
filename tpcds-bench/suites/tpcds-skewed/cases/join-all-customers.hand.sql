-- By hand, in two phases. It relies on customer 1 having bought something.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT c_customer_id, ss_ticket_number, ss_net_paid
FROM customer LEFT JOIN store_sales ON c_customer_sk = ss_customer_sk WHERE c_customer_sk <> 1
UNION ALL
SELECT /*+ BROADCAST(customer) */ c_customer_id, ss_ticket_number, ss_net_paid
FROM customer JOIN store_sales ON c_customer_sk = ss_customer_sk WHERE c_customer_sk = 1;
