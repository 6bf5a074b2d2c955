/** The hooks that Spark calls. A failure in one leaves Spark's own plan in place. */
package io.unskew.rule;
