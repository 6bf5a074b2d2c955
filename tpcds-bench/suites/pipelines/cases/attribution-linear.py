"""Share each user's revenue evenly among their touches."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    events = spark.table("events")
    revenue = events.where("cents % 20 = 0").groupBy("user_id").agg(F.sum(F.col("cents") / 100).alias("revenue"))
    touches = events.where("cents % 20 > 0").join(revenue, "user_id")
    credit = F.col("revenue") / F.count("*").over(Window.partitionBy("user_id"))
    return touches.withColumn("credit", credit).groupBy((F.col("item_id") % 50).alias("campaign")).agg(F.sum("credit"))
