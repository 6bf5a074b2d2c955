/**
 * Estimates, checks and builds the parallel form of one operator. The subpackages hold one family
 * of operators each.
 */
package io.unskew.rewrite;
