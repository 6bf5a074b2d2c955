/**
 * Facts about a plan that decide whether a rewrite gives the same answer. Nothing here changes an
 * operator.
 */
package io.unskew.analysis;
