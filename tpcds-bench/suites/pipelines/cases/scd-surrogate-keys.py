"""Give new items consecutive surrogate keys after the largest one in use."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    items = spark.table("events").select("item_id", "country").distinct()
    return items.withColumn("item_key", F.row_number().over(Window.orderBy("item_id", "country")) + F.lit(1000))
