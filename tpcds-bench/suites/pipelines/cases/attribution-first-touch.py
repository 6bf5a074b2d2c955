"""Each user's first and last item, from rows that are sorted first."""
from pyspark.sql import functions as F

def run(spark, folder):
    ordered = spark.table("events").repartition("user_id").sortWithinPartitions("user_id", "ts", "event_id")
    return ordered.groupBy("user_id").agg(F.first("item_id").alias("first"), F.last("item_id").alias("last"))
