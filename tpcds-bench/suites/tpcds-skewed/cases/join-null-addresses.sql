-- Sales with their address, if any: NULL and address 1 are both hot.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT ss_ticket_number, ss_item_sk, ca_city, ca_zip
FROM store_sales LEFT JOIN customer_address ON ss_addr_sk = ca_address_sk;
