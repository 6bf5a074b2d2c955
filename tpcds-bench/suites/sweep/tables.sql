-- The sweep sets these three. ${skewed} is false for the even copy.
SET hot_share = 0.2;
SET exponent = 0;
SET width = 0;
SET keys = (${rows} DIV 10);

-- account 1 takes the hot share. The other rows follow the Zipf exponent; 0 is uniform.
CREATE TABLE payments USING parquet AS
SELECT id AS payment_id,
       IF(${skewed} AND pmod(xxhash64(id, 71), 1000000) < 1000000 * ${hot_share}, 1,
          zipf(xxhash64(id, 72), ${keys}, IF(${skewed}, ${exponent}, 0))) AS account,
       timestamp_seconds(1700000000 + pmod(xxhash64(id, 73), 31536000)) AS paid,
       pmod(xxhash64(id, 74), 10000000) AS cents,
       IF(${width} = 0, '', left(array_join(transform(sequence(0, ${width} DIV 16), i -> lpad(hex(xxhash64(id, i)), 16, '0')), ''), ${width})) AS memo
FROM range(0, ${rows}, 1, 64);

CREATE TABLE accounts USING parquet AS
SELECT id + 1 AS account, md5(CAST(id AS STRING)) AS holder FROM range(0, ${keys}, 1, 16);
