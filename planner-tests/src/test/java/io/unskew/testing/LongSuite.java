package io.unskew.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * Marks tests that need many rows or files. They run with {@code -Dunskew.proof=ci} or {@code
 * full}.
 */
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(named = "unskew.proof", matches = "(?i)\\s*(ci|full)\\s*")
public @interface LongSuite {}
