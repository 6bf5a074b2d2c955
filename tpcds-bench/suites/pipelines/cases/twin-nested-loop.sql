-- A nested-loop join whose filter leaves as many rows in every task.
SELECT e.event_id, w.id FROM events e JOIN range(300) w ON levenshtein(string(e.item_id), string(w.id * 3331)) < 2 WHERE e.event_id % 200 = 0;
