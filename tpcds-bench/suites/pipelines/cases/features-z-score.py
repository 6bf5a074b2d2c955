"""Standardise each amount within its country."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    country = Window.partitionBy("country")
    rows = spark.table("events").withColumn("amount", F.col("cents") / 100)
    z = (F.col("amount") - F.avg("amount").over(country)) / F.stddev("amount").over(country)
    return rows.withColumn("z", z).where("abs(z) > 1").select("event_id", "z")
