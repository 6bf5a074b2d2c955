/**
 * Immutable values that say what was done about a region, or why nothing was. Plans, logs, the
 * report and the UI all show these.
 */
package io.unskew.decision;
