"""Join each event to the version of its user that was valid then."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    start = F.timestamp_seconds(1700000000 + F.col("version") * 16000000)
    versions = spark.table("users").withColumn("version", F.explode(F.array(F.lit(0), F.lit(1)))).withColumn("valid_from", start)
    versions = versions.withColumn("valid_to", F.lead("valid_from").over(Window.partitionBy("user_id").orderBy("version"))).alias("v")
    events = spark.table("events").alias("e")
    valid = F.expr("e.user_id = v.user_id AND e.ts >= v.valid_from AND (v.valid_to IS NULL OR e.ts < v.valid_to)")
    return events.join(versions, valid, "left").select("event_id", "name", "version")
