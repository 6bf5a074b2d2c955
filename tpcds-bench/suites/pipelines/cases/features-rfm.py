"""Score users by recency, frequency and spend."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    users = spark.table("events").groupBy("session_id").agg(F.max("ts").alias("recency"), F.count("*").alias("frequency"), F.sum("cents").alias("spend"))
    for column in ["recency", "frequency", "spend"]:
        users = users.withColumn(column + "_score", F.ntile(5).over(Window.orderBy(column, "session_id")))
    return users
