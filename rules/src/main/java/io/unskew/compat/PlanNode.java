package io.unskew.compat;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.seq;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.Iterator;

/**
 * A physical operator written in Java. Spark copies, compares and prints nodes through {@code
 * Product} and their constructor; here the product is the children alone, and copies go through
 * {@link #withChildren}.
 *
 * <p>Spark therefore does not see a subclass's expressions: they must hold no subquery.
 */
public abstract class PlanNode extends SparkPlan {
  private final scala.collection.immutable.List<SparkPlan> children;
  private final scala.collection.immutable.List<Attribute> output;
  private final String description;

  /**
   * {@code description} follows the name in {@code explain()}, and holds no value from the data.
   */
  protected PlanNode(String description, List<Attribute> output, List<SparkPlan> children) {
    this.description = description;
    this.output = seq(output);
    this.children = seq(children);
  }

  /** A node that has its only child's columns. */
  protected PlanNode(String description, SparkPlan child) {
    this(description, list(child.output()), List.of(child));
  }

  protected abstract SparkPlan withChildren(List<SparkPlan> newChildren);

  protected final String description() {
    return description;
  }

  protected final SparkPlan child() {
    return children.head();
  }

  @Override
  public final scala.collection.immutable.List<SparkPlan> children() {
    return children;
  }

  @Override
  public final scala.collection.immutable.List<Attribute> output() {
    return output;
  }

  // One of these two overrides Spark's method, depending on the Scala version.
  @SuppressWarnings("MissingOverride")
  public final SparkPlan withNewChildrenInternal(scala.collection.IndexedSeq<SparkPlan> next) {
    return withChildren(list(next));
  }

  @SuppressWarnings("MissingOverride")
  public final SparkPlan withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<SparkPlan> next) {
    return withChildren(list(next));
  }

  @Override
  public final SparkPlan makeCopy(Object[] arguments) {
    return withChildren(Arrays.stream(arguments).map(SparkPlan.class::cast).toList());
  }

  @Override
  public final Iterator<Object> stringArgs() {
    return Scala.iterator(List.of(description));
  }

  @Override
  public final int productArity() {
    return children.size();
  }

  @Override
  public final Object productElement(int index) {
    return children.apply(index);
  }

  @Override
  public final boolean canEqual(Object other) {
    return other == this;
  }
}
