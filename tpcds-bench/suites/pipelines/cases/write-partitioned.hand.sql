-- The same write with Spark's REBALANCE hint.
-- writes: out
CREATE TABLE out (event_id BIGINT, user_id BIGINT, ts TIMESTAMP, cents BIGINT, note STRING, country STRING) USING parquet PARTITIONED BY (country);
INSERT INTO out SELECT /*+ REBALANCE(country) */ event_id, user_id, ts, cents, md5(CAST(item_id AS STRING)), country FROM events;
