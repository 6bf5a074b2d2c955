/**
 * Finds the regions of a stage and chooses a plan for each. It joins the hot pieces with Spark's
 * own plan for the cold partitions.
 */
package io.unskew.planner;
