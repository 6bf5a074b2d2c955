/**
 * The entry point, which checks the Spark version and wires the rules. It holds no logic of a
 * rewrite.
 */
package io.unskew;
