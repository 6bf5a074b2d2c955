package io.unskew.write;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.distributions.Distribution;
import org.apache.spark.sql.connector.distributions.Distributions;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.SortDirection;
import org.apache.spark.sql.connector.expressions.SortOrder;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.RequiresDistributionAndOrdering;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A DataSource V2 sink that requires rows clustered and sorted by k, and keeps each task's keys.
 */
public final class ClusteredSink implements TableProvider {
  private static final List<List<Long>> COMMITTED = new CopyOnWriteArrayList<>();

  /** The first column of the rows that each task wrote, with -1 for NULL. */
  static List<List<Long>> write(Dataset<Row> rows, boolean isStrict, int partitions) {
    COMMITTED.clear();
    rows.write()
        .format(ClusteredSink.class.getName())
        .option("strict", isStrict)
        .option("partitions", partitions)
        .mode("append")
        .save();
    return List.copyOf(COMMITTED);
  }

  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    throw new UnsupportedOperationException("The sink takes the schema of its rows");
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
    return new Sink(
        schema,
        new Requirement(
            Boolean.parseBoolean(options.get("strict")),
            Integer.parseInt(options.get("partitions"))));
  }

  private record Sink(StructType rowType, Write write) implements SupportsWrite, WriteBuilder {
    @Override
    public String name() {
      return "clustered";
    }

    @Override
    @SuppressWarnings("deprecation")
    public StructType schema() {
      return rowType;
    }

    @Override
    public Set<TableCapability> capabilities() {
      return Set.of(TableCapability.BATCH_WRITE);
    }

    @Override
    public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
      return this;
    }

    @Override
    public Write build() {
      return write;
    }
  }

  private record Requirement(boolean distributionStrictlyRequired, int requiredNumPartitions)
      implements RequiresDistributionAndOrdering, BatchWrite {
    @Override
    public Distribution requiredDistribution() {
      return Distributions.clustered(new Expression[] {Expressions.column("k")});
    }

    @Override
    public SortOrder[] requiredOrdering() {
      return new SortOrder[] {Expressions.sort(Expressions.column("k"), SortDirection.ASCENDING)};
    }

    @Override
    public BatchWrite toBatch() {
      return this;
    }

    @Override
    public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
      return (partition, task) -> new Keys(new ArrayList<>());
    }

    @Override
    public void commit(WriterCommitMessage[] tasks) {
      Arrays.stream(tasks).forEach(task -> COMMITTED.add(((Keys) task).keys()));
    }

    @Override
    public void abort(WriterCommitMessage[] tasks) {}
  }

  private record Keys(List<Long> keys) implements DataWriter<InternalRow>, WriterCommitMessage {
    @Override
    public void write(InternalRow row) {
      keys.add(row.isNullAt(0) ? -1 : row.getLong(0));
    }

    @Override
    public WriterCommitMessage commit() {
      return this;
    }

    @Override
    public void abort() {}

    @Override
    public void close() {}
  }
}
