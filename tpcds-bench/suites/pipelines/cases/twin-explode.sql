-- A trivial function of each row that one row fans out into.
SELECT user_id, tag(concat(user_id, '/', i)) FROM (SELECT user_id, count(*) AS n FROM events GROUP BY user_id) LATERAL VIEW explode(sequence(1, n)) t AS i;
