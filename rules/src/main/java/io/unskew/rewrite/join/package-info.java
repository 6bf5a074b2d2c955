/** Joins a hot partition in tiles. A match pass finds the rows that match in no tile. */
package io.unskew.rewrite.join;
