-- A costly function after an even explosion.
SELECT session_id, sha2(repeat(concat(session_id, '/', i), 40), 512) FROM (SELECT session_id, count(*) AS n FROM events GROUP BY session_id) LATERAL VIEW explode(sequence(1, n)) t AS i;
