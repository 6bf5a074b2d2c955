/** The Unskew tab of the Spark UI. It only reads the report. */
package io.unskew.report.ui;
