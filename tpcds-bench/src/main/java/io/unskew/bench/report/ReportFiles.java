package io.unskew.bench.report;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import io.unskew.bench.measure.Method;
import io.unskew.bench.suite.Storage;
import java.io.IOException;
import java.util.List;

/** Saves the results, for programs and for people. */
public final class ReportFiles {
  /** The name of the HTML file. */
  public static final String PAGE = "report.html";

  private static final ObjectMapper JSON =
      new ObjectMapper().enable(SerializationFeature.WRITE_ENUMS_USING_TO_STRING);

  /** The root of {@code results.json}. */
  record Results(Method method, List<Section> sections) {}

  private ReportFiles() {}

  /** Writes both files, replacing earlier ones. */
  public static void write(Storage folder, Method method, List<Section> sections)
      throws IOException {
    folder.write("results.json", JSON.writeValueAsString(new Results(method, sections)));
    folder.write(PAGE, HtmlReport.render(method, sections));
  }
}
