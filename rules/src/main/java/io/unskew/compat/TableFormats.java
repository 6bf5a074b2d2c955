package io.unskew.compat;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.util.RowDeltaUtils;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SQLExecution$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.v2.V2TableWriteExec;
import org.apache.spark.sql.types.DataTypes;

/**
 * What is known of file formats, Delta and Iceberg. The last two are not linked to, and are told by
 * their names.
 */
public final class TableFormats {
  private TableFormats() {}

  /**
   * The executed plan of the write that this thread is running, if it writes the rows of {@code
   * stage} from outside the adaptive plan. Delta's writer is in no plan at all, so only the call
   * stack shows it.
   */
  public static Optional<SparkPlan> writtenPlan(SparkPlan stage) {
    QueryExecution query = SQLExecution.getQueryExecution(Plans.executionId(stage.sparkContext()));
    boolean isWriting =
        query != null
            && StackWalker.getInstance()
                .walk(frames ->
                    frames
                        .map(StackWalker.StackFrame::getClassName)
                        .takeWhile(name -> !name.equals(SQLExecution$.class.getName()))
                        .anyMatch(name ->
                            name.equals(V2TableWriteExec.class.getName())
                                || name.endsWith(".DeltaFileFormatWriter$")));
    if (query == null || !isWriting) {
      // The query may still be planning, and then must not be asked for its plan.
      return Optional.empty();
    }
    SparkPlan plan = query.executedPlan();
    SparkPlan rows = plan instanceof V2TableWriteExec write ? write.query() : plan;
    return Optional.of(plan)
        .filter(unused -> Exprs.ids(Plans.output(rows)).equals(Exprs.ids(Plans.output(stage))));
  }

  public static boolean isIceberg(Class<?> type) {
    return type.getName().startsWith("org.apache.iceberg.");
  }

  /** Readers of Parquet and ORC take a folder, and never one file in it. */
  public static boolean isColumnar(FileFormat format) {
    return format instanceof ParquetFileFormat || format instanceof OrcFileFormat;
  }

  /**
   * Whether the expression is a transform, such as {@code days} or {@code bucket}, that partitions
   * an Iceberg table.
   */
  public static boolean isPartitionTransform(Expression expression) {
    return expression instanceof StaticInvoke call && isIceberg(call.staticObject());
  }

  /**
   * Delta counts rows with an expression that it calls non-deterministic, and that returns its
   * argument.
   */
  public static Expression withoutRowCounters(Expression expression) {
    return expression.deterministic()
        ? expression
        : Exprs.replace(
            expression,
            part ->
                part.getClass()
                        .getName()
                        .equals("org.apache.spark.sql.delta.metric.IncrementMetric")
                    ? part.children().head()
                    : part);
  }

  /**
   * Whether a row of a merge-on-read write deletes one. All deletes of a data file must reach one
   * task.
   */
  public static Expression deletesARow(List<Attribute> columns) {
    return columns.stream()
        .filter(column ->
            column.name().equals(RowDeltaUtils.OPERATION_COLUMN())
                && column.dataType().equals(DataTypes.IntegerType))
        .<Expression>map(operation ->
            new LessThan(
                operation, new Literal(RowDeltaUtils.INSERT_OPERATION(), DataTypes.IntegerType)))
        .findFirst()
        .orElse(Literal.FalseLiteral());
  }
}
