"""A staging model that is cached and feeds two marts."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    staged = spark.table("events").select("user_id", "ts", "event_id", "cents")
    staged = staged.withColumn("total", F.sum("cents").over(Window.partitionBy("user_id").orderBy("ts", "event_id"))).persist()
    staged.groupBy(F.to_date("ts")).agg(F.sum("cents")).write.parquet(folder + "/daily")
    return staged.where("total > 10000000").groupBy("user_id").agg(F.min("ts").alias("vip_since"))
