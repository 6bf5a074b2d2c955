"""Merge consecutive events of one state into intervals."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    rows = spark.table("events").withColumn("state", (F.col("cents") % 10 > 0).cast("int"))
    overall = F.row_number().over(Window.partitionBy("user_id").orderBy("ts", "event_id"))
    in_state = F.row_number().over(Window.partitionBy("user_id", "state").orderBy("ts", "event_id"))
    return rows.withColumn("island", overall - in_state).groupBy("user_id", "state", "island").agg(F.min("ts"), F.max("ts"), F.count("*"))
