-- Each sale beside its customer's total.
SELECT ss_ticket_number, ss_net_paid, sum(ss_net_paid) OVER (PARTITION BY ss_customer_sk) AS total FROM store_sales;
