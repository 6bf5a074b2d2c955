package io.unskew.bench.suite;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;

/**
 * Keeps generated tables between runs. Each has a folder named after everything that determines its
 * rows, so a changed definition never meets stale data.
 */
public record TableStore(String directory, Consumer<String> progress) {
  /** Written last, so it also marks the table as complete. */
  private static final String DEFINITION = "_table.sql";

  /**
   * Points the table {@code name} at its stored rows, and returns their location.
   *
   * @param recipe text that differs whenever the rows would
   * @param create creates the table at the location it is given; called only if none is stored
   */
  public String open(SparkSession spark, String name, String recipe, Consumer<String> create) {
    String folderName = name + "-" + DigestUtils.sha256Hex(recipe).substring(0, 12);
    try {
      Storage folder =
          new Storage(new Path(directory, folderName), spark.sparkContext().hadoopConfiguration());
      if (!folder.has(DEFINITION)) {
        progress.accept("generating " + folder.location());
        folder.delete();
        forget(spark, name);
        create.accept(folder.location());
        String definition = spark.sql("SHOW CREATE TABLE " + name).first().getString(0);
        // Without its location the definition stays right when the directory is moved.
        folder.write(DEFINITION, definition.replaceFirst("(?m)^LOCATION .*$", ""));
      }
      forget(spark, name);
      String definition = folder.read(DEFINITION);
      spark.sql(definition + " LOCATION " + SqlText.literal(folder.location()));
      if (definition.contains("\nPARTITIONED BY")) {
        spark.catalog().recoverPartitions(name);
      }
      return folder.location();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Takes a table out of the catalog. It is external, so its files stay. */
  public static void forget(SparkSession spark, String name) {
    spark.sql("DROP TABLE IF EXISTS " + name);
  }
}
