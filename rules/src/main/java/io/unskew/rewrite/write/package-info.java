/**
 * Divides the hot partition of a write or an ORDER BY, and sizes the last stage for its files. It
 * builds on the ranges of the window package.
 */
package io.unskew.rewrite.write;
