-- AQE turns the join into a broadcast after the hot side has been shuffled by its key.
SET spark.sql.adaptive.localShuffleReader.enabled = false;
SELECT o.order_id, sha2(concat(m.name, o.amount), 256) AS receipt
FROM orders o JOIN merchants m ON o.merchant = m.merchant
WHERE m.tier = 0;
