"""Fill the columns that a partial update left out, and write the result."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    so_far = Window.partitionBy("user_id").orderBy("ts", "event_id").rowsBetween(Window.unboundedPreceding, 0)
    filled = spark.table("events").select("event_id", "user_id", F.last("account_id", ignorenulls=True).over(so_far).alias("account_id"))
    filled.write.parquet(folder + "/out")
    return lambda: spark.read.parquet(folder + "/out")
