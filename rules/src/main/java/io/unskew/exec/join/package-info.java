/**
 * The band join, which compares only the pairs that can match. Also the row functions that split
 * joins need.
 */
package io.unskew.exec.join;
