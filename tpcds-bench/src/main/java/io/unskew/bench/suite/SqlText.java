package io.unskew.bench.suite;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The little that the benchmark has to understand of SQL before Spark sees it. */
public final class SqlText {
  /** Everything that can hide a semicolon, the semicolon itself, and a byte order mark. */
  private static final Pattern TOKEN =
      Pattern.compile(
          String.join(
              "|",
              "(?<comment>\\A\\uFEFF|--[^\\r\\n]*|/\\*(?!\\+).*?\\*/)",
              "/\\*.*?\\*/",
              "'(?:[^'\\\\]++|\\\\.)*+'",
              "\"(?:[^\"\\\\]++|\\\\.)*+\"",
              "`[^`]*`",
              "(?<end>;|\\z)"),
          Pattern.DOTALL);

  private SqlText() {}

  /** The statements of a script, without their comments. Hints stay. */
  public static List<String> statements(String script) {
    List<String> statements = new ArrayList<>();
    StringBuilder current = new StringBuilder();
    Matcher token = TOKEN.matcher(script);
    while (token.find()) {
      boolean ends = token.group("end") != null;
      token.appendReplacement(current, ends || token.group("comment") != null ? " " : "$0");
      if (ends) {
        statements.add(current.toString().strip());
        current.setLength(0);
      }
    }
    return statements.stream().filter(statement -> !statement.isEmpty()).toList();
  }

  /** Whether {@code name} occurs as a whole word, in any letter case. */
  public static boolean mentions(String sql, String name) {
    return Pattern.compile("(?i)\\b" + Pattern.quote(name) + "\\b").matcher(sql).find();
  }

  /** {@code text} as a string literal. */
  static String literal(String text) {
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'";
  }
}
