package io.unskew.bench.suite;

import java.util.List;

/** One SQL file: statements that prepare the session, such as SET, and then the query to time. */
public record Query(List<String> setup, String select) {
  static Query parse(String fileName, String script) {
    List<String> statements = SqlText.statements(script);
    if (statements.isEmpty()) {
      throw new BadInputException(fileName + " holds no query.");
    }
    int last = statements.size() - 1;
    return new Query(statements.subList(0, last), statements.get(last));
  }

  /** All the statements, as a script. */
  public String text() {
    return String.join("", setup.stream().map(statement -> statement + ";\n").toList()) + select;
  }
}
