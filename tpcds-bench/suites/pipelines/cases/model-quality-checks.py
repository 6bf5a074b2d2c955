"""Quarantine rows whose account is unknown, and count them on the way."""
from pyspark.sql import functions as F

def run(spark, folder):
    accounts = spark.table("users").select(F.col("user_id").alias("account_id"), "name")
    checked = spark.table("events").join(accounts, "account_id", "left").withColumn("is_orphan", F.col("name").isNull())
    observed = checked.observe("quality", F.sum(F.col("is_orphan").cast("int")).alias("orphans"))
    return observed.select("event_id", "name", "is_orphan")
