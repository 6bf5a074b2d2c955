"""Shuffle each country's rows, and deal them into five folds."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    rows = spark.table("events").select("event_id", "country").withColumn("noise", F.rand(11))
    return rows.withColumn("fold", F.row_number().over(Window.partitionBy("country").orderBy("noise")) % 5).drop("noise")
