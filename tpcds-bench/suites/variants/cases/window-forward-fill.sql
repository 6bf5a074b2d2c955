-- The last known value, over three hot string keys.
SELECT reading_id,
       last(state) IGNORE NULLS OVER (PARTITION BY device ORDER BY taken, reading_id
                                      ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS known_state
FROM readings;
