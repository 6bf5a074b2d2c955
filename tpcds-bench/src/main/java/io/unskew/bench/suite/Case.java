package io.unskew.bench.suite;

import org.jspecify.annotations.Nullable;

/**
 * A query to compare across arms.
 *
 * @param hand the same query with its skew fixed by hand, if there is one
 * @param tolerance the relative difference allowed between floating-point answers
 */
public record Case(String name, Query query, @Nullable Query hand, double tolerance) {}
