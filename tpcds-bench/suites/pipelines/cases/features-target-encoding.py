"""Encode the country by the mean of earlier labels."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    rows = spark.table("events").withColumn("label", (F.col("cents") % 7 == 0).cast("int"))
    earlier = Window.partitionBy("country").orderBy("ts", "event_id").rowsBetween(Window.unboundedPreceding, -1)
    return rows.select("event_id", ((F.sum("label").over(earlier) + 1) / (F.count("label").over(earlier) + 7)).alias("encoded"))
