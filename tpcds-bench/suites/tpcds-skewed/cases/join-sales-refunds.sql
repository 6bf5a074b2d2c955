-- A chain of joins on the customer, one of them against an aggregate.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT ss_ticket_number, ss_item_sk, c_last_name, refunded
FROM store_sales
JOIN customer ON ss_customer_sk = c_customer_sk
LEFT JOIN (SELECT sr_customer_sk, sum(sr_return_amt) AS refunded FROM store_returns GROUP BY sr_customer_sk)
  ON ss_customer_sk = sr_customer_sk;
