/**
 * Evaluates a window over sorted ranges of one key. A range borrows rows from its neighbours and
 * resumes from their state.
 */
package io.unskew.exec.window;
