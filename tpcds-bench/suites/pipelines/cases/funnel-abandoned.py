"""Carts of users who never made a large purchase."""

def run(spark, folder):
    events = spark.table("events")
    buyers = events.where("cents > 2500000").select("user_id")
    return events.where("cents % 2 = 0").join(buyers, "user_id", "left_anti").join(spark.table("users"), "user_id").select("event_id", "name")
