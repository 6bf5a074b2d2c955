/**
 * Aggregates the pieces of a hot partition and merges them. Large states are divided by value or
 * narrowed first.
 */
package io.unskew.rewrite.aggregate;
