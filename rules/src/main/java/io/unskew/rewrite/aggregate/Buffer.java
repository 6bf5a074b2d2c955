package io.unskew.rewrite.aggregate;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SpecificInternalRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/** A function of a final aggregate, and the input columns that hold its buffer. */
record Buffer(AggregateExpression expression, List<Attribute> columns) {
  /** Buffers are the last columns of the input, in the order of their functions. */
  static List<Buffer> allOf(BaseAggregateExec last, List<Attribute> input) {
    List<Buffer> buffers = new ArrayList<>();
    int next = last.initialInputBufferOffset();
    for (AggregateExpression expression : list(last.aggregateExpressions())) {
      if (!Aggregates.merges(expression)) {
        continue;
      }
      int width = expression.aggregateFunction().aggBufferAttributes().size();
      buffers.add(new Buffer(expression, List.copyOf(input.subList(next, next + width))));
      next += width;
    }
    return buffers;
  }

  /**
   * Merges the buffers of each group within a piece.
   *
   * @param merged functions whose buffers are the child's last columns
   * @param started functions that start here, and whose buffers follow in the output
   */
  static SparkPlan merge(
      BaseAggregateExec template,
      List<Attribute> keys,
      List<AggregateExpression> merged,
      List<AggregateExpression> started,
      SparkPlan child) {
    List<AggregateExpression> functions = new ArrayList<>();
    int firstBuffer = child.output().size();
    for (AggregateExpression e : merged) {
      functions.add(Aggregates.with(e, e.aggregateFunction(), Aggregates.PARTIAL_MERGE));
      firstBuffer -= e.aggregateFunction().aggBufferAttributes().size();
    }
    functions.addAll(started);
    List<Attribute> output = new ArrayList<>(keys);
    functions.forEach(e -> output.addAll(list(e.aggregateFunction().inputAggBufferAttributes())));
    List<Attribute> results = functions.stream().map(AggregateExpression::resultAttribute).toList();
    return Aggregates.like(template, keys, functions, results, firstBuffer, output, child);
  }

  AggregateFunction function() {
    return expression.aggregateFunction();
  }

  /** The one column of a function whose buffer is serialized. */
  Attribute column() {
    return columns.get(0);
  }

  /** The buffer of no rows. */
  List<Expression> empty() {
    if (function() instanceof DeclarativeAggregate declarative) {
      return list(declarative.initialValues());
    } else if (function() instanceof TypedImperativeAggregate<?> typed) {
      return List.of(new Literal(Aggregates.emptyBytes(typed), DataTypes.BinaryType));
    }
    List<DataType> types = Exprs.types(columns);
    InternalRow buffer = new SpecificInternalRow(seq(types));
    ((ImperativeAggregate) function()).withNewMutableAggBufferOffset(0).initialize(buffer);
    return IntStream.range(0, types.size())
        .<Expression>mapToObj(i -> new Literal(buffer.get(i, types.get(i)), types.get(i)))
        .toList();
  }
}
