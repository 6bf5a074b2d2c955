-- Each customer's running total and previous purchase.
SELECT ss_ticket_number, ss_item_sk, sum(ss_net_paid) OVER w AS spent, lag(ss_sold_date_sk) OVER w AS previous
FROM store_sales
WINDOW w AS (PARTITION BY ss_customer_sk ORDER BY ss_sold_date_sk, ss_ticket_number, ss_item_sk);
