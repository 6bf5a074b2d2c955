"""One row of features for each user, after enrichment."""
from pyspark.sql import functions as F

def run(spark, folder):
    rows = spark.table("events").dropDuplicates(["event_id"]).join(spark.table("users"), "user_id")
    return rows.groupBy("user_id", "name").agg(
        F.countDistinct("item_id").alias("items"), F.sum("cents").alias("spend"), F.median("cents").alias("typical"), F.max("ts").alias("seen")
    )
