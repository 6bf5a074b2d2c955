package io.unskew.exec.window;

import java.io.Serializable;

/** Rows or chunks, from {@code start} up to, but not including, {@code end}. */
record Span(int start, int end) implements Serializable {
  Span with(Span other) {
    return new Span(Math.min(start, other.start), Math.max(end, other.end));
  }

  int size() {
    return end - start;
  }
}
