"""Classify rows as inserted, deleted or changed between two snapshots, by a key that is often NULL."""
from pyspark.sql import functions as F

def run(spark, folder):
    events = spark.table("events")
    today = events.where("event_id % 10 > 0").select("account_id", F.col("cents").alias("new"))
    yesterday = events.where("account_id IS NOT NULL").groupBy("account_id").agg(F.max("cents").alias("old"))
    kind = F.when(F.col("old").isNull(), "insert").when(F.col("new").isNull(), "delete").when(F.col("old") != F.col("new"), "update")
    return today.join(yesterday, "account_id", "full").withColumn("kind", kind).where("kind IS NOT NULL")
