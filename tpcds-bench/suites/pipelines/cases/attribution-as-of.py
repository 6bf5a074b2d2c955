"""The latest price before each order, by the union trick."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    events = spark.table("events")
    prices = events.where("event_id % 5 = 0").select("country", "ts", "event_id", F.col("cents").alias("price"))
    orders = events.where("event_id % 5 > 0").select("country", "ts", "event_id", F.lit(True).alias("is_order"))
    timeline = orders.unionByName(prices, allowMissingColumns=True)
    latest = F.last("price", True).over(Window.partitionBy("country").orderBy("ts", "event_id"))
    return timeline.withColumn("price", latest).where("is_order").select("event_id", "price")
