package io.unskew.analysis;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Exprs;
import io.unskew.compat.Plans;
import io.unskew.compat.Scala;
import io.unskew.compat.SparkVersions;
import io.unskew.compat.TableFormats;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.connector.distributions.UnspecifiedDistribution;
import org.apache.spark.sql.connector.write.RequiresDistributionAndOrdering;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.CollectLimitExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.datasources.WriteFilesExec;
import org.apache.spark.sql.execution.datasources.v2.FileWrite;
import org.apache.spark.sql.execution.datasources.v2.V2ExistingTableWriteExec;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The write that a stage's rows go to. Each task makes a file in every folder that it has rows for.
 *
 * @param folders the partition columns, in terms of the current node; empty if there are none, or
 *     they are not known
 * @param foldersFollowLayout the partition columns are not known, and are taken to be the keys of a
 *     repartition
 * @param keepsLayout why a layout that the query asks for must stay, if it must
 */
public record Writer(
    List<Expression> folders, boolean foldersFollowLayout, Optional<String> keepsLayout) {
  /** The write that runs this last stage from outside its plan, as Delta and DataSource V2 do. */
  public static Optional<Writer> outside(SparkPlan stage) {
    if (PlanTags.FEEDS_EXCHANGE.isOn(stage) || SparkVersions.keepsLastStagesLayout(stage.conf())) {
      return Optional.empty();
    }
    return TableFormats.writtenPlan(stage)
        .flatMap(plan ->
            plan instanceof V2ExistingTableWriteExec write
                ? of(write.write())
                : Optional.of(ofTable(Optional.empty())));
  }

  private static Writer ofTable(Optional<String> keepsLayout) {
    return new Writer(List.of(), true, keepsLayout);
  }

  private static Optional<Writer> of(Write write) {
    boolean isDivisible = TableFormats.isIceberg(write.getClass());
    if (write instanceof RequiresDistributionAndOrdering required
        && !(required.requiredDistribution() instanceof UnspecifiedDistribution)) {
      isDivisible =
          !required.distributionStrictlyRequired() && required.requiredNumPartitions() == 0;
    } else if (!isDivisible && !(write instanceof FileWrite)) {
      // Nothing says that this connector makes files.
      return Optional.empty();
    }
    return Optional.of(
        ofTable(isDivisible ? Optional.empty() : Optional.of("the connector's distribution")));
  }

  static Writer of(WriteFilesExec write) {
    boolean limitsFiles =
        new CaseInsensitiveStringMap(Scala.map(write.options()))
                .getLong("maxRecordsPerFile", write.conf().maxRecordsPerFile())
            > 0;
    Writer writer =
        new Writer(List.copyOf(list(write.partitionColumns())), false, Optional.empty());
    if (write.bucketSpec().isDefined()) {
      return writer.keeping("a bucketed table");
    }
    return limitsFiles || TableFormats.isColumnar(write.fileFormat())
        ? writer
        : writer.keeping("a format other than Parquet or ORC");
  }

  private Writer keeping(String why) {
    return new Writer(folders, foldersFollowLayout, keepsLayout.or(() -> Optional.of(why)));
  }

  /**
   * The same write as the inputs of {@code node} see it, unless the node decides the number of
   * files.
   */
  Optional<Writer> below(SparkPlan node) {
    if (node instanceof CoalesceExec
        || node instanceof TakeOrderedAndProjectExec
        || node instanceof CollectLimitExec) {
      return Optional.empty();
    }
    Writer below = new Writer(foldersBelow(node), foldersFollowLayout, keepsLayout);
    if (node instanceof SortExec sort) {
      return Optional.of(
          sortsWithinFolders(list(sort.sortOrder()), folders)
              ? below.keeping("the order of the files")
              : below);
    }
    return Optional.of(
        DownstreamNeeds.isOpaque(node) || Plans.seesPositions(node)
            ? below.keeping("a function that sees the partitions")
            : below);
  }

  /** Rows are routed by these, so they are not followed below a filter, where they might fail. */
  private List<Expression> foldersBelow(SparkPlan node) {
    if (!(node instanceof ProjectExec || node instanceof SortExec)) {
      return List.of();
    }
    List<Expression> traced =
        folders.stream()
            .flatMap(folder -> Lineage.inTermsOf(node.children().head(), node, folder).stream())
            .map(Exprs::withoutEmptyToNull)
            .toList();
    return traced.size() == folders.size() ? traced : List.of();
  }

  /** Whether the order is more than the one that any partitioned write needs. */
  public static boolean sortsWithinFolders(List<SortOrder> order, List<Expression> folders) {
    return order.stream().anyMatch(by -> Exprs.indexOf(folders, by.child()) < 0);
  }
}
