"""Credit each purchase to the last campaign before it."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    rows = spark.table("events").withColumn("campaign", F.when(F.col("cents") % 4 == 0, F.concat(F.lit("c"), F.col("item_id") % 50)))
    touch = F.last("campaign", True).over(Window.partitionBy("user_id").orderBy("ts", "event_id"))
    return rows.withColumn("credited", touch).where("campaign IS NULL").groupBy("credited").agg(F.sum("cents").alias("revenue"))
