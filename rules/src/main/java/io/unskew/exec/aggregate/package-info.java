/**
 * Shrinks the buffers of percentiles, modes and sets in parallel. Spark's own functions compute the
 * results from them.
 */
package io.unskew.exec.aggregate;
