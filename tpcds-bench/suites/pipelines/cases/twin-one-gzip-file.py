"""One file that cannot be split, and a trivial function of each line."""
from pyspark.sql import functions as F

def run(spark, folder):
    return spark.table("gzip_lines").select(F.udf(lambda s: s.lower())("line"))
