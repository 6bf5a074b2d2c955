/** Keeps the recent decisions of each session. It serves them as a table function. */
package io.unskew.report;
