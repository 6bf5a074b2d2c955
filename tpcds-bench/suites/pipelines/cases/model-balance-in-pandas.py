"""Enrich, then let a pandas function find each country's largest drawdown."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    def drawdown(rows):
        balance = (rows.sort_values("event_id").cents - 2500000).cumsum()
        return rows.head(1)[["country"]].assign(drawdown=(balance.cummax() - balance).max())

    previous = F.lag("cents", 1, 0).over(Window.partitionBy("country").orderBy("ts", "event_id"))
    rows = spark.table("events").select("country", "event_id", F.greatest("cents", previous).alias("cents"))
    return rows.groupBy("country").applyInPandas(drawdown, "country string, drawdown long")
