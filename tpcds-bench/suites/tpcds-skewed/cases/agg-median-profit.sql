-- Exact percentiles for each customer.
SELECT ss_customer_sk, percentile(ss_net_profit, array(0.5, 0.95)) AS p FROM store_sales GROUP BY ss_customer_sk;
