"""The ordered path of each user, as text."""
from pyspark.sql import functions as F

def run(spark, folder):
    steps = spark.table("events").where("event_id % 2 = 0").select("user_id", F.struct("ts", "event_id", (F.col("cents") % 5).alias("step")).alias("hit"))
    paths = steps.groupBy("user_id").agg(F.sort_array(F.collect_list("hit")).alias("hits"))
    return paths.select("user_id", F.slice("hits.step", 1, 5).alias("path")).groupBy("path").count()
