"""A Spark Connect client, which has no jar: the extension is set on the server."""

import sys

from checks import FORCED, assert_reported, compare, configure, events, report
from pyspark.sql import SparkSession

first = SparkSession.builder.remote(sys.argv[1]).create()
second = SparkSession.builder.remote(sys.argv[1]).create()

configure(first, FORCED)
rank = "rank() OVER (PARTITION BY user_id ORDER BY amount)"
rows = compare(first, lambda: events(first, 2000).selectExpr("id", rank))
assert_reported(rows, "split", "order ranges")
assert rows[0].hot_keys[0].value == "0", rows
assert report(second) == []
