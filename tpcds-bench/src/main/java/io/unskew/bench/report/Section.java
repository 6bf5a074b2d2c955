package io.unskew.bench.report;

import io.unskew.bench.measure.CaseResult;
import io.unskew.bench.measure.Platform;
import java.util.List;

/** The cases measured on one set of tables and one platform. A sweep has one for each point. */
public record Section(String title, Platform platform, List<CaseResult> cases) {}
