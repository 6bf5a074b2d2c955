/**
 * The physical operators and shuffles that parallel plans are made of. This package and those under
 * it are all the code that runs on executors.
 */
package io.unskew.exec;
