package io.unskew.exec;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Packs rows into batches for a shuffle, which costs Spark far more for each record than for each
 * byte. A batch is a run of (length, row), ended by a length of -1 and padded to whole words.
 */
final class RowBatches {
  private static final int END = -1;

  /** A task holds one open batch for each destination; these bound their size. */
  private static final int BYTES_OF_ALL_BATCHES = 1 << 20;

  private static final int MIN_BATCH_BYTES = 1 << 10;
  private static final int MAX_BATCH_BYTES = 1 << 15;

  private RowBatches() {}

  /** Rows for one destination keep their order. */
  static Iterator<scala.Product2<Object, InternalRow>> pack(RoutedRows rows, int destinations) {
    return new Packer(rows, destinations);
  }

  static Iterator<InternalRow> unpack(Iterator<InternalRow> batches, int columns) {
    return new Unpacker(batches, columns);
  }

  private static final class Packer extends AbstractIterator<scala.Product2<Object, InternalRow>> {
    private final RoutedRows rows;
    private final int batchBytes;
    private final byte[][] open;
    private final int[] filled;
    private final Deque<scala.Product2<Object, InternalRow>> closed = new ArrayDeque<>();
    private boolean hasRows = true;
    private int latest;

    Packer(RoutedRows rows, int destinations) {
      this.rows = rows;
      this.batchBytes =
          rows.isGrouped()
              ? MAX_BATCH_BYTES
              : Math.max(
                  MIN_BATCH_BYTES, Math.min(MAX_BATCH_BYTES, BYTES_OF_ALL_BATCHES / destinations));
      this.open = new byte[destinations][0];
      this.filled = new int[destinations];
    }

    @Override
    public boolean hasNext() {
      while (hasRows && closed.isEmpty()) {
        UnsafeRow row = rows.nextRow();
        if (row != null) {
          add(rows.destination(), row);
        } else {
          hasRows = false;
          IntStream.range(0, open.length).forEach(this::close);
        }
      }
      return !closed.isEmpty();
    }

    @Override
    public scala.Product2<Object, InternalRow> next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      return closed.remove();
    }

    private void add(int destination, UnsafeRow row) {
      int size = row.getSizeInBytes();
      if (filled[destination] + Integer.BYTES + size > open[destination].length) {
        close(destination);
        if (Integer.BYTES + size > open[destination].length) {
          if (rows.isGrouped()) {
            release(latest);
            latest = destination;
          }
          open[destination] = new byte[Math.max(batchBytes, Integer.BYTES + size)];
        }
      }
      long at = (long) Platform.BYTE_ARRAY_OFFSET + filled[destination];
      Platform.putInt(open[destination], at, size);
      row.writeToMemory(open[destination], at + Integer.BYTES);
      filled[destination] += Integer.BYTES + size;
      if (open[destination].length > batchBytes) {
        // Huge rows are not kept waiting, or there could be one for every destination.
        release(destination);
      }
    }

    private void release(int destination) {
      close(destination);
      open[destination] = new byte[0];
    }

    private void close(int destination) {
      int size = filled[destination];
      if (size > 0) {
        byte[] bytes = Arrays.copyOf(open[destination], (size / Long.BYTES + 1) * Long.BYTES);
        Platform.putInt(bytes, (long) Platform.BYTE_ARRAY_OFFSET + size, END);
        UnsafeRow batch = new UnsafeRow(0);
        batch.pointTo(bytes, bytes.length);
        closed.add(new Tuple2<>(destination, batch));
        filled[destination] = 0;
      }
    }
  }

  private static final class Unpacker extends AbstractIterator<InternalRow> {
    private final Iterator<InternalRow> batches;
    private final UnsafeRow row;
    private @Nullable Object base;
    private long offset;
    private int nextSize = END;

    Unpacker(Iterator<InternalRow> batches, int columns) {
      this.batches = batches;
      this.row = new UnsafeRow(columns);
    }

    @Override
    public boolean hasNext() {
      return nextSize != END || batches.hasNext();
    }

    @Override
    public InternalRow next() {
      if (nextSize == END) {
        UnsafeRow batch = (UnsafeRow) batches.next();
        base = batch.getBaseObject();
        offset = batch.getBaseOffset();
        nextSize = Platform.getInt(base, offset);
      }
      row.pointTo(base, offset + Integer.BYTES, nextSize);
      offset += Integer.BYTES + nextSize;
      nextSize = Platform.getInt(base, offset);
      return row;
    }
  }
}
