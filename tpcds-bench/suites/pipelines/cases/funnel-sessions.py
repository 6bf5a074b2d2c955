"""Cut visits at gaps, and summarise each."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    history = Window.partitionBy("user_id").orderBy("ts", "event_id")
    starts = (F.unix_timestamp("ts") - F.unix_timestamp(F.lag("ts").over(history)) > 20).cast("int")
    rows = spark.table("events").withColumn("starts", F.coalesce(starts, F.lit(1))).withColumn("visit", F.sum("starts").over(history))
    return rows.groupBy("user_id", "visit").agg(F.first("country").alias("country"), F.last("item_id").alias("exit"), F.sum("cents").alias("spend"))
