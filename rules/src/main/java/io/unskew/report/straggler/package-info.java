/**
 * Finds the tasks that held up a stage, from Spark's task metrics. It names a likely cause and a
 * remedy.
 */
package io.unskew.report.straggler;
