/** The row functions that split joins need. Spark's own operators do the joining. */
package io.unskew.exec.join;
