-- A costly Java function of each row that one row fans out into.
SELECT user_id, stretch(concat(user_id, '/', i), 12) FROM (SELECT user_id, count(*) AS n FROM events GROUP BY user_id) LATERAL VIEW explode(sequence(1, n)) t AS i;
