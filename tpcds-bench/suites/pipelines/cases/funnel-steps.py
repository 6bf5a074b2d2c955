"""Count the transitions between steps."""
from pyspark.sql import Window, functions as F

def run(spark, folder):
    steps = spark.table("events").withColumn("step", F.element_at(F.array(*map(F.lit, ["view", "cart", "pay"])), (F.col("cents") % 3 + 1).cast("int")))
    following = F.lead("step").over(Window.partitionBy("user_id").orderBy("ts", "event_id"))
    return steps.withColumn("next", following).groupBy("step").pivot("next", ["view", "cart", "pay"]).count()
