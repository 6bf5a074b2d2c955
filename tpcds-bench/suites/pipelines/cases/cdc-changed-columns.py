"""An audit trail: keep the changes that altered a column, with the old value."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    history = Window.partitionBy("user_id").orderBy("ts", "event_id")
    rows = spark.table("events").withColumn("tier", F.col("cents") % 3)
    for column in ["tier", "country"]:
        rows = rows.withColumn("old_" + column, F.lag(column).over(history))
    return rows.where("NOT (tier <=> old_tier) OR NOT (country <=> old_country)").select("event_id", "tier", "old_tier", "old_country")
