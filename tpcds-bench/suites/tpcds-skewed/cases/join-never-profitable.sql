-- Customers with no profitable purchase since their first sale date.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT c_customer_id FROM customer
WHERE NOT EXISTS (SELECT 1 FROM store_sales
                  WHERE ss_customer_sk = c_customer_sk AND ss_sold_date_sk > c_first_sales_date_sk
                    AND ss_net_profit > c_birth_year);
