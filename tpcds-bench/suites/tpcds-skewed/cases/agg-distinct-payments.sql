-- A set for each customer.
SELECT ss_customer_sk, size(collect_set(ss_net_paid)) AS payments FROM store_sales GROUP BY ss_customer_sk;
