-- AQE does not split a shuffle that the user asked for.
SELECT o.order_id, o.amount, m.name
FROM (SELECT /*+ REPARTITION(merchant) */ * FROM orders) o JOIN merchants m ON o.merchant = m.merchant;
