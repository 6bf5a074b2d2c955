-- Percentile buckets of doubles, with no PARTITION BY.
SELECT reading_id, ntile(100) OVER (ORDER BY level, reading_id) AS bucket FROM readings;
