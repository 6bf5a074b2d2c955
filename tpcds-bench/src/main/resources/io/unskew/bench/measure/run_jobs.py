"""Runs the benchmark's PySpark jobs. Reads a command a line, and answers with an empty line or an error."""

import runpy
import sys

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

folder = sys.argv[1]
replies, sys.stdout = sys.stdout, sys.stderr
gateway = launch_gateway()
sessions = gateway.jvm.org.apache.spark.sql.SparkSession
java_context = gateway.jvm.JavaSparkContext(sessions.getDefaultSession().get().sparkContext())
context = SparkContext(gateway=gateway, jsc=java_context, conf=SparkConf(_jconf=java_context.getConf()))

for line in sys.stdin:
    command, error = line.strip(), ""
    try:
        if command == "prepare":
            spark = SparkSession(context, sessions.getDefaultSession().get())
            sessions.setActiveSession(spark._jsparkSession)
            job = runpy.run_path(folder + "/job.py")
            if "prepare" in job:
                job["prepare"](spark, folder)
        else:
            result = job["run"](spark, folder)
            if command == "answer":
                (result() if callable(result) else result).createOrReplaceTempView("answer_of_the_job")
            elif not callable(result):
                result.write.format("noop").mode("overwrite").save()
    except Exception as failure:
        error = ascii(f"{type(failure).__name__}: {failure}")
    print(error, file=replies, flush=True)
