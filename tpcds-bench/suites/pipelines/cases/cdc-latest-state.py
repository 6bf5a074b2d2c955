"""Apply a change feed: drop replays, keep each account's newest change, and drop deleted accounts."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    changes = spark.table("events").withColumn("op", F.when(F.col("cents") % 97 == 0, "D").otherwise("U")).dropDuplicates(["event_id"])
    newest = Window.partitionBy("user_id").orderBy(F.desc("ts"), F.desc("event_id"))
    counted = changes.withColumn("versions", F.count("*").over(Window.partitionBy("user_id"))).withColumn("n", F.row_number().over(newest))
    return counted.where("n = 1 AND op <> 'D'").select("user_id", "cents", "versions")
