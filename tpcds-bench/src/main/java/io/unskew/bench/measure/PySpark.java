package io.unskew.bench.measure;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.api.python.Py4JServer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A Python process that runs PySpark jobs on this JVM's Spark, as spark-submit arranges it. */
final class PySpark implements AutoCloseable {
  private final Py4JServer gateway;
  private final Path folder = Files.createTempDirectory("unskew-pyspark");
  private final Process python;
  private final PrintWriter commands;
  private final BufferedReader replies;

  PySpark(SparkContext context) throws IOException {
    gateway = new Py4JServer(context.conf());
    gateway.start();
    String runner = IOUtils.resourceToString("/io/unskew/bench/measure/run_jobs.py", UTF_8);
    ProcessBuilder builder =
        new ProcessBuilder(
            System.getenv().getOrDefault("PYSPARK_PYTHON", "python3"),
            "-c",
            runner,
            folder.toString());
    builder.environment().put("PYSPARK_GATEWAY_PORT", String.valueOf(gateway.getListeningPort()));
    builder.environment().put("PYSPARK_GATEWAY_SECRET", gateway.secret());
    try {
      python = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
    } catch (IOException e) {
      gateway.shutdown();
      throw e;
    }
    commands = new PrintWriter(python.outputWriter(UTF_8), true);
    replies = python.inputReader(UTF_8);
  }

  /** Runs the script's untimed {@code prepare}, in an empty folder. */
  Job prepare(SparkSession spark, String script) throws IOException {
    FileUtils.cleanDirectory(folder.toFile());
    Files.writeString(folder.resolve("job.py"), script);
    SparkSession.setDefaultSession(spark);
    send("prepare");
    return new Job() {
      @Override
      public void run() {
        send("time");
      }

      @Override
      public Dataset<Row> answer() {
        send("answer");
        return spark.table("answer_of_the_job");
      }
    };
  }

  private void send(String command) {
    commands.println(command);
    String error =
        replies
            .lines()
            .findFirst()
            .orElse(
                "Python has ended. PYSPARK_PYTHON must name one that has this Spark's PySpark.");
    if (!error.isEmpty()) {
      throw new IllegalStateException(error);
    }
  }

  @Override
  public void close() {
    python.destroy();
    gateway.shutdown();
    FileUtils.deleteQuietly(folder.toFile());
  }
}
