-- Above 2,000 partitions Spark averages the block sizes, which hides the skew.
SET spark.sql.shuffle.partitions = 2400;
SELECT o.order_id, o.amount, s.name FROM orders o JOIN shops s ON o.region = s.region AND o.shop = s.shop;
