/** Samples and counts the rows that enter a shuffle. The driver merges what the map tasks send. */
package io.unskew.exec.sample;
