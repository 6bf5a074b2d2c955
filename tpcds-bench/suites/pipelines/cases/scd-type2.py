"""Build a type 2 dimension: collapse repeats, then close each version at the next one."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    history = Window.partitionBy("user_id").orderBy("ts", "event_id")
    rows = spark.table("events").withColumn("digest", F.hash(F.col("cents") % 4))
    changed = rows.withColumn("before", F.lag("digest").over(history)).where("before IS NULL OR before <> digest")
    closed = changed.withColumn("valid_to", F.lead("ts").over(history))
    return closed.select("user_id", "digest", F.col("ts").alias("valid_from"), "valid_to", F.col("valid_to").isNull().alias("is_current"))
