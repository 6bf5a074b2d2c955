/**
 * Estimates rows and time for each partition, and decides what is hot and worth splitting. It can
 * only affect speed.
 */
package io.unskew.cost;
