package io.unskew.analysis;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.optional;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Exprs;
import io.unskew.compat.SparkVersions;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.filter2.compat.FilterCompat;
import org.apache.parquet.filter2.compat.RowGroupFilter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.DataSourceStrategy$;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFilters;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.And;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.util.ThreadUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads from Parquet's footers what the sizes of files hide: the row groups that a filter rules
 * out, the task that gets the only row group of a large file, and the lengths of arrays and
 * sequences.
 */
final class ParquetLoads {
  private static final Logger LOG = LoggerFactory.getLogger(ParquetLoads.class);
  private static final int MAX_FOOTERS = 256;
  private static final int THREADS = 8;
  private static final int PROBED_TASKS = 4;
  private static final int MAX_COLUMNS_OF_A_SEQUENCE = 4;

  private final FileSourceScanExec scan;
  private final Configuration hadoop;
  private final Optional<Filter> filter;
  private final Optional<Expression> sequence;
  private final Set<String> columns;

  private ParquetLoads(FileSourceScanExec scan, Optional<SparkPlan> explosion) {
    this.scan = scan;
    this.hadoop =
        scan.relation()
            .sparkSession()
            .sessionState()
            .newHadoopConfWithOptions(scan.relation().options());
    this.filter =
        list(scan.dataFilters()).stream()
            .flatMap(
                test -> optional(DataSourceStrategy$.MODULE$.translateFilter(test, false)).stream())
            .reduce(And::new);
    this.sequence =
        explosion
            .flatMap(SequenceLength::of)
            .map(SequenceLength::value)
            .filter(length -> length.references().size() <= MAX_COLUMNS_OF_A_SEQUENCE);
    this.columns = Set.copyOf(Arrays.asList(scan.requiredSchema().fieldNames()));
  }

  /** Empty for other formats, and for too many files. */
  static Optional<List<TaskLoad>> of(
      FileSourceScanExec scan, List<FilePartition> tasks, Optional<SparkPlan> explosion) {
    if (!(scan.relation().fileFormat() instanceof ParquetFileFormat)
        || tasks.isEmpty()
        || tasks.stream().mapToInt(task -> task.files().length).sum() > MAX_FOOTERS) {
      return Optional.empty();
    }
    ParquetLoads footers = new ParquetLoads(scan, explosion);
    // One long array can be anywhere, but a few tasks show whether a filter spares most of them.
    if (explosion.isEmpty() && tasks.size() > PROBED_TASKS) {
      List<FilePartition> probed =
          IntStream.range(0, PROBED_TASKS)
              .mapToObj(i -> tasks.get(i * tasks.size() / PROBED_TASKS))
              .toList();
      List<TaskLoad> loads = footers.read(probed);
      if (loads.stream().allMatch(load -> load.rows() > 0)) {
        TaskLoad perByte =
            loads.stream()
                .reduce(TaskLoad.EMPTY, TaskLoad::plus)
                .times(1.0 / probed.stream().mapToLong(ParquetLoads::bytesOf).sum());
        return Optional.of(
            tasks.stream().map(task -> perByte.times((double) bytesOf(task))).toList());
      }
    }
    return Optional.of(footers.read(tasks));
  }

  private static long bytesOf(FilePartition task) {
    return Arrays.stream(task.files()).mapToLong(PartitionedFile::length).sum();
  }

  private List<TaskLoad> read(List<FilePartition> tasks) {
    SQLConf conf = scan.conf();
    List<PartitionedFile> files =
        tasks.stream().flatMap(task -> Arrays.stream(task.files())).toList();
    java.util.Iterator<TaskLoad> loads =
        list(ThreadUtils.<PartitionedFile, TaskLoad>parmap(
                seq(files),
                "unskew-footers",
                THREADS,
                file -> SQLConf.withExistingConf(conf, () -> read(file))))
            .iterator();
    return tasks.stream()
        .map(task ->
            Stream.generate(loads::next)
                .limit(task.files().length)
                .reduce(TaskLoad.EMPTY, TaskLoad::plus))
        .toList();
  }

  private TaskLoad read(PartitionedFile file) {
    var options =
        HadoopReadOptions.builder(hadoop, file.toPath())
            .withRange(file.start(), file.start() + file.length())
            .build();
    try (ParquetFileReader reader =
        ParquetFileReader.open(HadoopInputFile.fromPath(file.toPath(), hadoop), options)) {
      ParquetFilters filters =
          SparkVersions.parquetFilters(reader.getFileMetaData().getSchema(), scan.conf());
      FilterCompat.Filter kept =
          filter
              .map(test -> filters.convertibleFilters(seq(List.of(test))))
              .flatMap(tests -> optional(tests.headOption()))
              .flatMap(test -> optional(filters.createFilter(test)))
              .map(FilterCompat::get)
              .orElse(FilterCompat.NOOP);
      return RowGroupFilter.filterRowGroups(
              List.of(RowGroupFilter.FilterLevel.STATISTICS), kept, reader.getRowGroups(), reader)
          .stream()
          .map(this::loadOf)
          .reduce(TaskLoad.EMPTY, TaskLoad::plus);
    } catch (IOException | RuntimeException forTheScanToRaise) {
      LOG.debug("A footer could not be read", forTheScanToRaise);
      return TaskLoad.EMPTY;
    }
  }

  private TaskLoad loadOf(BlockMetaData group) {
    List<ColumnChunkMetaData> read =
        group.getColumns().stream()
            .filter(column -> columns.contains(column.getPath().toArray()[0]))
            .toList();
    double rows = (double) group.getRowCount();
    // The path of an array's elements has three parts.
    double values =
        read.stream()
            .filter(column -> column.getPath().size() > 2)
            .mapToDouble(ColumnChunkMetaData::getValueCount)
            .max()
            .orElse(0);
    return TaskLoad.of(
        rows,
        Math.max(
            rows * ScanLoads.rowBytes(scan),
            read.stream().mapToDouble(ColumnChunkMetaData::getTotalUncompressedSize).sum()),
        sequence.map(length -> rows + longest(length, read)).orElse(values));
  }

  /** The greatest length that the least and the greatest values of the columns give. */
  private static double longest(Expression length, List<ColumnChunkMetaData> chunks) {
    List<Attribute> ends = list(length.references());
    Expression bound = Exprs.bind(length, ends);
    double longest = 0;
    for (int corner = 0; corner < 1 << ends.size(); corner++) {
      InternalRow row = new GenericInternalRow(ends.size());
      for (ColumnChunkMetaData chunk : chunks) {
        int end =
            ends.stream().map(Attribute::name).toList().indexOf(chunk.getPath().toDotString());
        Statistics<?> range = chunk.getStatistics();
        if (end >= 0 && range.hasNonNullValue()) {
          row.update(end, (corner >> end & 1) == 0 ? range.genericGetMin() : range.genericGetMax());
        }
      }
      longest = Math.max(longest, bound.eval(row) instanceof Double value ? Math.abs(value) : 0);
    }
    return longest;
  }
}
