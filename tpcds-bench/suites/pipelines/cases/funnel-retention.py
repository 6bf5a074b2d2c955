"""Monthly cohorts, from each user's first event."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    rows = spark.table("events").withColumn("month", F.trunc("ts", "month"))
    rows = rows.withColumn("cohort", F.min("month").over(Window.partitionBy("user_id")))
    return rows.groupBy("cohort", F.months_between("month", "cohort").alias("age")).agg(F.countDistinct("user_id").alias("users"))
