"""A wide fact table from two dimensions, one of them cleaned first."""

def run(spark, folder):
    profiles = spark.table("profiles").dropDuplicates(["user_id"])
    wide = spark.table("events").join(spark.table("users"), "user_id", "left").join(profiles, "user_id", "left")
    wide.select("event_id", "name", "city", "cents").write.parquet(folder + "/out")
    return lambda: spark.read.parquet(folder + "/out")
