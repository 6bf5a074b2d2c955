"""Drop amounts above the 99th percentile of their user."""
from pyspark.sql import functions as F

def run(spark, folder):
    events = spark.table("events")
    limits = events.groupBy("user_id").agg(F.percentile("cents", 0.99).alias("most"))
    return events.join(limits, "user_id").where("cents <= most").select("event_id", "cents")
