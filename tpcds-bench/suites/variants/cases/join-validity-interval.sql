-- A key and a time against a dimension that has many versions of that key.
SELECT a.ask_id, l.terms
FROM asks a JOIN listings l ON a.symbol = l.symbol AND a.tick >= l.valid_from AND a.tick < l.valid_to;
