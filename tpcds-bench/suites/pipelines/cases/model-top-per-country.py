"""The best-selling items of each country, with their share."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    sales = spark.table("events").groupBy("country", "item_id").agg(F.sum(F.col("cents").cast("decimal(12,2)")).alias("sales"))
    country = Window.partitionBy("country")
    ranked = sales.withColumn("share", F.col("sales") / F.sum("sales").over(country)).withColumn("n", F.dense_rank().over(country.orderBy(F.desc("sales"))))
    return ranked.where("n <= 100")
