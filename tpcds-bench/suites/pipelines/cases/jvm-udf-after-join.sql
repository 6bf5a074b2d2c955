-- A costly Java function after a join whose hot partition is small in bytes.
SELECT /*+ MERGE(e) */ event_id, stretch(concat(name, event_id), 200) FROM events e JOIN users USING (user_id) WHERE event_id < 200000;
