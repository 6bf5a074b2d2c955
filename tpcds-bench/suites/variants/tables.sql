-- Other key types, row widths and shapes of skew than the workloads suite has.
-- ${rows} is the size of the largest table. ${skewed} is false for the even copy.
SET keys = (${rows} DIV 10);

-- merchant: three hot strings (25%, 15%, 10%). (region, shop): 35% on one pair. product_id: Zipf.
-- coupon: 45% NULL.
CREATE TABLE orders USING parquet AS
SELECT id AS order_id,
       concat('merchant-', CASE WHEN NOT ${skewed} OR a >= 50 THEN pmod(xxhash64(id, 21), ${keys})
                                WHEN a < 25 THEN 0 WHEN a < 40 THEN 100 ELSE 200 END) AS merchant,
       CAST(outlet % 50 AS INT) AS region,
       outlet DIV 50 AS shop,
       zipf(xxhash64(id, 22), ${keys}, IF(${skewed}, 1.3, 0)) AS product_id,
       IF(${skewed} AND pmod(xxhash64(id, 23), 100) < 45, NULL, pmod(xxhash64(id, 24), ${keys})) AS coupon,
       CAST(pmod(xxhash64(id, 25), 1000000) / 100 AS DECIMAL(9, 2)) AS amount
FROM (SELECT id, pmod(xxhash64(id, 26), 100) AS a,
             IF(${skewed} AND pmod(xxhash64(id, 27), 100) < 35, 57, pmod(xxhash64(id, 28), ${keys})) AS outlet
      FROM range(0, ${rows}, 1, 64));

-- The dimensions are too large to broadcast.
CREATE TABLE merchants USING parquet AS
SELECT concat('merchant-', id) AS merchant, CAST(id % 100 AS INT) AS tier, md5(CAST(id AS STRING)) AS name
FROM range(0, ${keys}, 1, 16);

CREATE TABLE merchants_bucketed USING parquet CLUSTERED BY (merchant) SORTED BY (merchant) INTO 64 BUCKETS AS
SELECT /*+ REPARTITION(64, merchant) */ * FROM merchants;

CREATE TABLE shops USING parquet AS
SELECT CAST(id % 50 AS INT) AS region, id DIV 50 AS shop, md5(CAST(id AS STRING)) AS name
FROM range(0, ${keys}, 1, 16);

CREATE TABLE products USING parquet AS
SELECT id + 1 AS product_id, md5(CAST(id AS STRING)) AS title FROM range(0, ${keys}, 1, 16);

-- One row stands for "no coupon".
CREATE TABLE coupons USING parquet AS
SELECT nullif(id, 0) AS coupon, md5(CAST(id AS STRING)) AS terms FROM range(0, ${keys}, 1, 16);

-- Rows of 400 bytes that hardly compress; 40% are about one product.
CREATE TABLE reviews USING parquet AS
SELECT id AS review_id,
       IF(${skewed} AND pmod(xxhash64(id, 31), 100) < 40, 7, 1 + pmod(xxhash64(id, 32), ${keys})) AS product_id,
       concat(sha2(concat('a', id), 512), sha2(concat('b', id), 512), sha2(concat('c', id), 512)) AS body
FROM range(0, ${rows} DIV 5, 1, 64);

-- One symbol has 1% of the asks, 0.5% of the bids and 0.5% of the listings: few bytes, many pairs.
CREATE TABLE asks USING parquet AS
SELECT id AS ask_id,
       IF(${skewed} AND pmod(xxhash64(id, 41), 1000) < 10, 0, 1 + pmod(xxhash64(id, 42), ${keys} DIV 2)) AS symbol,
       pmod(xxhash64(id, 43), 100000) AS price,
       pmod(xxhash64(id, 44), 1000000) AS tick
FROM range(0, ${keys}, 1, 32);

CREATE TABLE bids USING parquet AS
SELECT id AS bid_id,
       IF(${skewed} AND pmod(xxhash64(id, 45), 1000) < 5, 0, 1 + pmod(xxhash64(id, 46), ${keys} DIV 2)) AS symbol,
       pmod(xxhash64(id, 47), 100000) AS price
FROM range(0, ${keys}, 1, 32);

-- The versions of each symbol divide the ticks between them.
CREATE TABLE listings USING parquet AS
SELECT symbol, 1000000 * version DIV versions AS valid_from, 1000000 * (version + 1) DIV versions AS valid_to,
       md5(CAST(id AS STRING)) AS terms
FROM (SELECT id, IF(hot, 0, 1 + id DIV 2) AS symbol, IF(hot, id, id % 2) AS version,
             IF(hot, ${keys} DIV 200, 2) AS versions
      FROM (SELECT id, ${skewed} AND id < ${keys} DIV 200 AS hot FROM range(0, ${keys}, 1, 32)));

-- site: 60% on one of 40. device: three hot strings (30%, 20%, 10%). (plant, line): 40% on one pair.
-- sensor: Zipf. level and cost are nearly all distinct. state: 90% NULL.
CREATE TABLE readings USING parquet AS
SELECT id AS reading_id,
       concat('site-', IF(${skewed} AND pmod(xxhash64(id, 51), 100) < 60, 0, pmod(xxhash64(id, 52), 40))) AS site,
       concat('device-', CASE WHEN NOT ${skewed} OR a >= 60 THEN pmod(xxhash64(id, 53), ${keys} DIV 10)
                              WHEN a < 30 THEN 1 WHEN a < 50 THEN 2 ELSE 3 END) AS device,
       concat('plant-', station % 20) AS plant,
       CAST(station DIV 20 AS INT) AS line,
       zipf(xxhash64(id, 54), ${keys} DIV 100, IF(${skewed}, 1.3, 0)) AS sensor,
       timestamp_seconds(1700000000 + pmod(xxhash64(id, 55), 31536000)) AS taken,
       pmod(xxhash64(id, 56), 1000000000000) / 1e9 AS level,
       CAST(pmod(xxhash64(id, 57), 1000000000000) * 0.0001 AS DECIMAL(14, 4)) AS cost,
       IF(pmod(xxhash64(id, 58), 10) = 0, pmod(xxhash64(id, 59), 1000), NULL) AS state
FROM (SELECT id, pmod(xxhash64(id, 60), 100) AS a,
             IF(${skewed} AND pmod(xxhash64(id, 61), 100) < 40, 33, pmod(xxhash64(id, 62), ${keys} DIV 10)) AS station
      FROM range(0, ${rows} DIV 2, 1, 64));
