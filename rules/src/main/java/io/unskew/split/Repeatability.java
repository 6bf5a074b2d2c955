package io.unskew.split;

import static io.unskew.compat.Scala.list;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Frames;
import io.unskew.compat.Plans;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.exec.UnskewExec;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.RowNumber;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.LimitExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SampleExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.UnionExec;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;
import org.apache.spark.sql.types.CalendarIntervalType;

/**
 * Which of a plan's rows and columns would come out the same if its tasks ran again, as they do
 * after an executor is lost. A plan that routes rows by a column, or passes over them twice, would
 * otherwise lose or double rows. Spark does not track this for {@code rand()} or {@code first}.
 */
public final class Repeatability {
  private static final TreeNodeTag<Repeatability> CACHED =
      new TreeNodeTag<>("unskew.repeatability");

  private final List<Attribute> columns;
  private final BitSet changing;
  private final boolean rowsChange;

  private Repeatability(SparkPlan plan, BitSet changing, boolean rowsChange) {
    this.columns = Plans.output(plan);
    this.changing = changing;
    // Spark leaves the bytes of an earlier row in the space of a NULL interval.
    changing.or(
        where(
            columns, c -> c.dataType().existsRecursively(CalendarIntervalType.class::isInstance)));
    this.rowsChange = rowsChange;
  }

  /** Windows in the plan's own stage count as repeatable: the parallel plan breaks all ties. */
  public static Repeatability of(SparkPlan plan) {
    return of(plan, false);
  }

  public List<Attribute> stableColumns() {
    return columns.stream().filter(column -> !rowsChange && !changes(column)).toList();
  }

  public boolean isExact() {
    return !rowsChange && changing.isEmpty();
  }

  /** Declines unless the rows, and these expressions over them, are repeatable. */
  public void require(List<? extends Expression> expressions) {
    if (rowsChange) {
      throw new Declined(Reason.UNREPEATABLE_INPUT, "its rows");
    }
    for (Expression expression : expressions) {
      for (Attribute column : list(expression.references().toSeq())) {
        if (changes(column)) {
          throw new Declined(Reason.UNREPEATABLE_INPUT, column.name());
        }
      }
    }
  }

  private boolean changes(Expression expression) {
    return !expression.deterministic()
        || changing.stream().anyMatch(i -> expression.references().contains(columns.get(i)));
  }

  private static Repeatability of(SparkPlan plan, boolean isFinished) {
    if (plan instanceof QueryStageExec stage) {
      if (stage.getTagValue(CACHED).isEmpty()) {
        stage.setTagValue(CACHED, byPosition(plan, List.of(stage.plan())));
      }
      return stage.getTagValue(CACHED).get();
    } else if (plan instanceof ReusedExchangeExec reused) {
      return byPosition(plan, List.of(reused.child()));
    } else if (plan instanceof UnskewExec rewritten) {
      return byPosition(plan, List.of(rewritten.original()));
    } else if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      return byPosition(plan, List.of(adaptive.inputPlan()));
    } else if (plan instanceof UnionExec) {
      return byPosition(plan, Plans.children(plan));
    }
    List<Repeatability> inputs =
        plan instanceof InMemoryTableScanExec scan
            ? List.of(cached(scan))
            : Plans.children(plan).stream().map(child -> of(child, isFinished)).toList();
    Predicate<Expression> changes =
        e -> !e.deterministic() || inputs.stream().anyMatch(input -> input.changes(e));
    boolean rowsChange = inputs.stream().anyMatch(input -> input.rowsChange);
    if (plan instanceof ProjectExec project) {
      return new Repeatability(
          plan, where(Exprs.plain(list(project.projectList())), changes), rowsChange);
    } else if (Aggregates.isKnown(plan)) {
      return ofAggregate((BaseAggregateExec) plan, inputs.get(0));
    }
    BitSet changing = where(Plans.output(plan), changes);
    if (plan instanceof WindowExec window) {
      int column = window.child().output().size();
      for (Expression result : Exprs.plain(list(window.windowExpression()))) {
        boolean followsArrival =
            !Frames.windowsIn(List.of(result)).stream().allMatch(Repeatability::repeatsExactly);
        boolean tiesAreBroken = !isFinished && window.orderSpec().nonEmpty();
        changing.set(column++, changes.test(result) || (followsArrival && !tiesAreBroken));
      }
    } else if (plan instanceof WindowGroupLimitExec limit) {
      List<Expression> ranked = new ArrayList<>(list(limit.partitionSpec()));
      ranked.addAll(Exprs.keysOf(list(limit.orderSpec())));
      rowsChange |= ranked.stream().anyMatch(changes);
      if (limit.rankLikeFunction() instanceof RowNumber) {
        // Of rows that tie, it keeps those that arrive first.
        changing.or(where(Plans.output(plan), column -> Exprs.indexOf(ranked, column) < 0));
      }
    } else if (picksByArrival(plan)) {
      rowsChange = true;
    } else if (!(plan instanceof SortExec || plan instanceof Exchange)) {
      rowsChange |= list(plan.expressions()).stream().anyMatch(changes);
    }
    // Which map task holds a row matters too, since pieces are ranges of map tasks.
    if (plan instanceof ShuffleExchangeLike
        && plan.outputPartitioning() instanceof Expression keys) {
      rowsChange |= Plans.hashKeys(plan.outputPartitioning()).isPresent() && !keys.deterministic();
    }
    return new Repeatability(plan, changing, rowsChange);
  }

  private static boolean repeatsExactly(WindowExpression window) {
    return OrderSensitivity.ignoresTies(window)
        && (!(window.windowFunction() instanceof AggregateExpression)
            || OrderSensitivity.repeatsExactly(Frames.function(window)));
  }

  private static boolean picksByArrival(SparkPlan plan) {
    return plan instanceof LimitExec
        || plan instanceof TakeOrderedAndProjectExec
        || (plan instanceof SampleExec
            && Plans.exists(
                plan, node -> node instanceof QueryStageExec || node instanceof Exchange));
  }

  private static Repeatability cached(InMemoryTableScanExec scan) {
    Repeatability source = of(scan.relation().cachedPlan(), true);
    List<Attribute> stored = list(scan.relation().output());
    BitSet changing =
        where(Plans.output(scan), c -> source.changing.get(Math.max(0, Exprs.indexOf(stored, c))));
    return new Repeatability(scan, changing, source.rowsChange);
  }

  private static Repeatability ofAggregate(BaseAggregateExec aggregate, Repeatability input) {
    SparkPlan plan = (SparkPlan) aggregate;
    List<Expression> grouping = Exprs.plain(list(aggregate.groupingExpressions()));
    boolean rowsChange = input.rowsChange || grouping.stream().anyMatch(input::changes);
    // Buffers are passed between the phases by position.
    BitSet changingBuffers = new BitSet();
    List<Attribute> changingResults = new ArrayList<>();
    int read = aggregate.initialInputBufferOffset();
    int written = grouping.size();
    boolean writesBuffers = false;
    for (AggregateExpression expression : list(aggregate.aggregateExpressions())) {
      int width = expression.aggregateFunction().aggBufferAttributes().size();
      boolean changes = !OrderSensitivity.ignoresOrder(expression.aggregateFunction());
      if (Aggregates.merges(expression)) {
        changes |= !input.changing.get(read, read + width).isEmpty();
        read += width;
      } else {
        changes |= list(expression.children()).stream().anyMatch(input::changes);
      }
      if (changes) {
        changingBuffers.set(written, written + width);
      }
      if (changes || !OrderSensitivity.repeatsExactly(expression.aggregateFunction())) {
        changingResults.add(expression.resultAttribute());
      }
      written += width;
      writesBuffers =
          expression.mode().equals(Aggregates.PARTIAL)
              || expression.mode().equals(Aggregates.PARTIAL_MERGE);
    }
    // Under a collation, the first of several spellings to arrive stands for its group.
    Exprs.attributes(list(aggregate.groupingExpressions())).stream()
        .filter(key -> !Exprs.isBinaryStable(key.dataType()))
        .forEach(changingResults::add);
    Predicate<Expression> resultChanges =
        e -> !e.deterministic() || changingResults.stream().anyMatch(e.references()::contains);
    BitSet results = where(Exprs.plain(list(aggregate.resultExpressions())), resultChanges);
    return new Repeatability(plan, writesBuffers ? changingBuffers : results, rowsChange);
  }

  private static Repeatability byPosition(SparkPlan plan, List<SparkPlan> sources) {
    BitSet changing = new BitSet();
    boolean rowsChange = false;
    for (SparkPlan source : sources) {
      Repeatability input = of(source, true);
      changing.or(input.changing);
      rowsChange |= input.rowsChange;
    }
    return new Repeatability(plan, changing, rowsChange);
  }

  private static BitSet where(List<? extends Expression> expressions, Predicate<Expression> test) {
    BitSet found = new BitSet();
    for (int i = 0; i < expressions.size(); i++) {
      found.set(i, test.test(expressions.get(i)));
    }
    return found;
  }
}
