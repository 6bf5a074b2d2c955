-- A key hot on both sides of a full join with a further condition.
SELECT a.ask_id, b.bid_id FROM asks a FULL JOIN bids b ON a.symbol = b.symbol AND abs(a.price - b.price) < 100;
