package io.unskew.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.condition.EnabledForJreRange;

/** Marks a test of the sketches that plain Spark cannot run after Java 21. */
@Retention(RetentionPolicy.RUNTIME)
@EnabledForJreRange(maxVersion = 21)
public @interface DataSketches {}
