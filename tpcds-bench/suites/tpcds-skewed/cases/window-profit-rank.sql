-- A rank over all sales, with no PARTITION BY.
SELECT ss_ticket_number, ss_item_sk, rank() OVER (ORDER BY ss_net_profit DESC) AS place FROM store_sales;
