-- ${rows} is the size of the fact table. ${skewed} is false for the even copy.
-- Every value is a hash of the row number, so the data is the same on every machine.

-- user_id: 40% are user 42. account_id: 50% NULL. country: 70% 'US'. item_id and session_id are even.
CREATE TABLE events USING parquet AS
SELECT id AS event_id,
       CASE WHEN ${skewed} AND pmod(xxhash64(id, 1), 100) < 40 THEN 42 ELSE pmod(xxhash64(id, 2), ${rows} DIV 10) END AS user_id,
       CASE WHEN NOT ${skewed} OR pmod(xxhash64(id, 3), 100) >= 50 THEN pmod(xxhash64(id, 4), ${rows} DIV 10) END AS account_id,
       CASE WHEN ${skewed} AND pmod(xxhash64(id, 5), 100) < 70 THEN 'US' ELSE concat('C', pmod(xxhash64(id, 6), 150)) END AS country,
       pmod(xxhash64(id, 7), ${rows} DIV 4) AS item_id,
       pmod(xxhash64(id, 8), ${rows} DIV 10) AS session_id,
       timestamp_seconds(1700000000 + pmod(xxhash64(id, 9), 31536000)) AS ts,
       pmod(xxhash64(id, 10), 5000000) AS cents
FROM range(0, ${rows}, 1, 64);

-- One row per user, too large to broadcast.
CREATE TABLE users USING parquet AS
SELECT id AS user_id, md5(CAST(id AS STRING)) AS name, pmod(xxhash64(id, 11), 20) AS segment
FROM range(0, ${rows} DIV 10, 1, 16);

CREATE TABLE profiles USING parquet AS
SELECT id + 1000 AS profile_id, id AS user_id, md5(CAST(-id AS STRING)) AS city
FROM range(0, ${rows} DIV 10, 1, 16) WHERE id % 7 <> 3;

-- One file that cannot be split.
CREATE TABLE gzip_lines USING text OPTIONS (compression 'gzip') AS
SELECT hex(xxhash64(id)) AS line FROM range(0, ${rows} DIV 10, 1, 1);
