-- By hand: aggregate, then join back.
SELECT /*+ BROADCAST(t) */ ss_ticket_number, ss_net_paid, total
FROM store_sales s
JOIN (SELECT ss_customer_sk, sum(ss_net_paid) AS total FROM store_sales GROUP BY ss_customer_sk) t
  ON s.ss_customer_sk <=> t.ss_customer_sk;
