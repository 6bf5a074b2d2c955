-- A trivial function after a repartition on a hot key.
SELECT count(DISTINCT substr(h, 1, 3)) FROM (SELECT tag(string(event_id)) AS h FROM (SELECT /*+ REPARTITION(country) */ * FROM events));
