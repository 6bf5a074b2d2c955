/** Declares every setting once. Spark parses and checks the values. */
package io.unskew.config;
