"""A trivial function of each of 40 small groups."""

def run(spark, folder):
    rows = spark.table("events").where("event_id % 100 = 0").selectExpr("item_id % 40 AS shop", "cents")
    return rows.groupBy("shop").applyInPandas(lambda group: group.head(1)[["shop"]], "shop long")
