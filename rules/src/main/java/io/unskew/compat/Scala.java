package io.unskew.compat;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.spark.rdd.RDD;
import scala.Option;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * Conversions between Java and Scala. {@code Seq} is a different class in Scala 2.12 and 2.13, so
 * values go to Spark as {@code immutable.List} and come back as {@code Iterable}, which suit both.
 */
public final class Scala {
  private Scala() {}

  public static <T> List<T> list(scala.collection.Iterable<T> values) {
    List<T> result = new ArrayList<>();
    for (Iterator<T> remaining = values.iterator(); remaining.hasNext(); ) {
      result.add(remaining.next());
    }
    return result;
  }

  public static <T> scala.collection.immutable.List<T> seq(List<? extends T> values) {
    scala.collection.immutable.List<T> result = scala.collection.immutable.List$.MODULE$.empty();
    for (int i = values.size() - 1; i >= 0; i--) {
      result = new scala.collection.immutable.$colon$colon<>(values.get(i), result);
    }
    return result;
  }

  public static <T> scala.collection.immutable.List<T> seq() {
    return seq(List.of());
  }

  public static <T> Optional<T> optional(Option<T> value) {
    return value.isDefined() ? Optional.of(value.get()) : Optional.empty();
  }

  public static <T> Option<T> option(Optional<? extends T> value) {
    return Option.apply(value.orElse(null));
  }

  public static <K, V> scala.collection.immutable.Map<K, V> map(Map<K, V> values) {
    var builder = scala.collection.immutable.Map$.MODULE$.<K, V>newBuilder();
    values.forEach((key, value) -> builder.$plus$eq(new Tuple2<>(key, value)));
    return builder.result();
  }

  public static <K, V> Map<K, V> map(scala.collection.Map<K, V> values) {
    Map<K, V> result = new LinkedHashMap<>();
    list(values).forEach(entry -> result.put(entry._1(), entry._2()));
    return result;
  }

  public static <T> Iterator<T> iterator(List<? extends T> values) {
    return Scala.<T>seq(values).iterator();
  }

  public static <T> scala.reflect.ClassTag<T> classTag(Class<?> type) {
    return scala.reflect.ClassTag$.MODULE$.apply(type);
  }

  /**
   * The elements of several iterators, each of which is opened when the one before it has ended.
   */
  public static <T> Iterator<T> chain(int parts, IntFunction<Iterator<T>> open) {
    return scala.collection.Iterator$.MODULE$
        .range(0, parts)
        .flatMap(part -> open.apply((int) part));
  }

  /** The same, for as long as the test holds. */
  public static <T> Iterator<T> chainWhile(BooleanSupplier hasMore, Supplier<Iterator<T>> open) {
    return scala.collection.Iterator$.MODULE$
        .from(0)
        .takeWhile(part -> hasMore.getAsBoolean())
        .flatMap(part -> open.get());
  }

  /** Unlike {@code take}, this leaves the rest of the elements usable. */
  public static <T> Iterator<T> next(int most, Iterator<T> elements) {
    return new scala.collection.AbstractIterator<>() {
      private int taken;

      @Override
      public boolean hasNext() {
        return taken < most && elements.hasNext();
      }

      @Override
      public T next() {
        taken++;
        return elements.next();
      }
    };
  }

  /** A function of a partition's number and rows that can be sent to a task. */
  public interface PartitionFunction<T, U>
      extends scala.Function2<Object, Iterator<T>, Iterator<U>>, Serializable {}

  public static <T, U> RDD<U> mapPartitions(
      RDD<T> input, Class<?> element, PartitionFunction<T, U> function) {
    return input.mapPartitionsWithIndex(function, false, classTag(element));
  }
}
