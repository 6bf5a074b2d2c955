-- Each sale with its customer. Broadcasts are off, as they would be for a large scale factor.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT ss_ticket_number, ss_item_sk, ss_net_paid, c_email_address
FROM store_sales JOIN customer ON ss_customer_sk = c_customer_sk;
