-- A costly Java function as a join's only condition.
SELECT e.event_id, w.id FROM events e JOIN range(100) w ON stretch(concat(e.item_id, '/', w.id), 3) < '001' WHERE e.event_id < 60000;
