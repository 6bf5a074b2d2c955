-- A full join, which AQE never splits.
SET spark.sql.autoBroadcastJoinThreshold = -1;
SELECT cs_order_number, cs_item_sk, c_customer_id
FROM catalog_sales FULL JOIN customer ON cs_bill_customer_sk = c_customer_sk;
