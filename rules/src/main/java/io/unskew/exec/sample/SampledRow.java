package io.unskew.exec.sample;

import org.jspecify.annotations.Nullable;

/**
 * One row of a key sample.
 *
 * @param priority a random number, smaller for larger rows; a sample is the rows under a threshold
 * @param keyHash the shuffle's hash of the key
 * @param hasNullKey whether any part of the key is NULL
 * @param bytes the size of the whole row
 * @param values the sampled columns as an unsafe row, or null if they are too large to keep
 */
@SuppressWarnings("ArrayRecordComponent") // Rows are never compared.
public record SampledRow(
    double priority, int keyHash, boolean hasNullKey, int bytes, byte @Nullable [] values) {}
