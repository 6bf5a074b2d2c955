"""Rolling and lifetime features for each event."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    history = Window.partitionBy("user_id").orderBy("ts", "event_id")
    recent = history.rowsBetween(-5, -1)
    gap = F.unix_timestamp("ts") - F.unix_timestamp(F.lag("ts").over(history))
    rows = spark.table("events").select("event_id", F.avg("cents").over(recent).alias("mean"), F.max("cents").over(recent).alias("most"), gap.alias("gap"))
    return rows.fillna(0)
