-- By hand: NULL and the hot key meet a broadcast, the rest a shuffle join.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT ss_ticket_number, ss_item_sk, ca_city, ca_zip
FROM store_sales LEFT JOIN customer_address ON ss_addr_sk = ca_address_sk WHERE ss_addr_sk <> 1
UNION ALL
SELECT /*+ BROADCAST(a) */ ss_ticket_number, ss_item_sk, ca_city, ca_zip
FROM store_sales LEFT JOIN (SELECT * FROM customer_address WHERE ca_address_sk = 1) a ON ss_addr_sk = ca_address_sk
WHERE ss_addr_sk = 1 OR ss_addr_sk IS NULL;
