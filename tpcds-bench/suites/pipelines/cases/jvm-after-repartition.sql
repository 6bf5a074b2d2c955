-- A costly Java function after a repartition on a hot key.
SELECT count(DISTINCT substr(h, 1, 3)) FROM (SELECT stretch(string(event_id), 10) AS h FROM (SELECT /*+ REPARTITION(country) */ * FROM events));
