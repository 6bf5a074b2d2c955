package io.unskew.exec;

import io.unskew.compat.Scala;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.IntFunction;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** The elements of several iterators, each of which is opened when the one before it has ended. */
public final class ChainedIterator<T> extends AbstractIterator<T> {
  private final int parts;
  private final IntFunction<Iterator<T>> open;
  private Iterator<T> current = Scala.iterator(List.of());
  private int opened;

  public ChainedIterator(int parts, IntFunction<Iterator<T>> open) {
    this.parts = parts;
    this.open = open;
  }

  @Override
  public boolean hasNext() {
    while (!current.hasNext()) {
      if (opened == parts) {
        return false;
      }
      current = open.apply(opened++);
    }
    return true;
  }

  @Override
  public T next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return current.next();
  }
}
