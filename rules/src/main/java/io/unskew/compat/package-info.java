/**
 * Makes Spark and Scala usable from Java, and hides what differs between their versions. Nothing
 * else inspects a version.
 */
package io.unskew.compat;
