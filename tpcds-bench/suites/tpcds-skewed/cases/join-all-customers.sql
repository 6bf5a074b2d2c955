-- Every customer with their purchases: the hot side is the one that AQE cannot split.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT c_customer_id, ss_ticket_number, ss_net_paid
FROM customer LEFT JOIN store_sales ON c_customer_sk = ss_customer_sk;
