"""A trivial Python function after a join whose hot partition is small in bytes."""
from pyspark.sql import functions as F

def run(spark, folder):
    events = spark.table("events").where("event_id < 200000").hint("merge")
    return events.join(spark.table("users"), "user_id").select("event_id", F.udf(lambda s: s.upper())("name"))
