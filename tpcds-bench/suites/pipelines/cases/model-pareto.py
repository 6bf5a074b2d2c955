"""Class items by their cumulative share of revenue."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    items = spark.table("events").groupBy("item_id").agg(F.sum("cents").alias("revenue"))
    share = F.sum("revenue").over(Window.orderBy(F.desc("revenue"), "item_id")) / F.sum("revenue").over(Window.partitionBy())
    return items.withColumn("class", F.when(share < 0.8, "A").when(share < 0.95, "B").otherwise("C"))
