-- By hand: salt customer 1 32 ways.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT ss_ticket_number, ss_item_sk, ss_net_paid, c_email_address
FROM (SELECT *, IF(ss_customer_sk = 1, pmod(ss_ticket_number, 32), 0) AS salt FROM store_sales) s
JOIN (SELECT *, explode(sequence(0L, IF(c_customer_sk = 1, 31L, 0L))) AS salt FROM customer) c
  ON ss_customer_sk = c_customer_sk AND s.salt = c.salt;
