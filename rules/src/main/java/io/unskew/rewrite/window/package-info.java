/**
 * Cuts a hot window partition into ranges of its order. Totals of a whole partition are attached
 * instead.
 */
package io.unskew.rewrite.window;
