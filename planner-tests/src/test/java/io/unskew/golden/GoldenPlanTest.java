package io.unskew.golden;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.decision.Decision;
import io.unskew.testing.Comparison;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Each file under {@code src/test/golden} holds settings, a query, and then the decisions and the
 * executed adaptive plan that they give. {@code -Dgolden.update} writes that last part anew.
 */
@Tag("spark-4.1")
class GoldenPlanTest {
  private static final Path ROOT = Path.of("src", "test", "golden");
  private static final String DIVIDER = "\n-- Expected:\n";
  private static final Pattern SETTING = Pattern.compile("(?m)^SET (\\S+) = (.*);\n");
  private static final Pattern ID = Pattern.compile("#\\d+L?");

  static List<Path> files() throws IOException {
    try (Stream<Path> all = Files.walk(ROOT)) {
      return all.filter(Files::isRegularFile).sorted().toList();
    }
  }

  @ParameterizedTest
  @MethodSource("files")
  void givesTheRecordedPlan(Path file) throws IOException {
    String content = Files.readString(file).replace("\r\n", "\n");
    String input = content.split(DIVIDER, 2)[0];
    Comparison comparison = Comparison.of(SETTING.matcher(input).replaceAll(""));
    SETTING.matcher(input).results().forEach(set -> comparison.with(set.group(1), set.group(2)));
    comparison.compare();

    // Stages finish in any order.
    String decisions =
        comparison.decisions().stream()
            .map(made -> made + "\n")
            .sorted()
            .collect(Collectors.joining());
    String actual = input + DIVIDER + decisions + "\n" + normalise(comparison.plan());
    if (System.getProperty("golden.update") != null) {
      Files.writeString(file, actual);
    } else {
      assertThat(actual).isEqualTo(content);
    }
    assertThat(comparison.decisions().stream().anyMatch(Decision::isApplied))
        .as("whether a rewrite ran")
        .isEqualTo(!file.startsWith(ROOT.resolve("declined")));
  }

  /**
   * Drops what depends on earlier queries or on timing, and the plans that make the test tables.
   */
  private static String normalise(String plan) {
    Map<String, String> ids = new HashMap<>();
    String text =
        plan.replaceAll("(?m)^.*(\\bh\\d#|xxhash64|CASE WHEN \\(id|% 5|Range \\().*\n", "")
            .replaceAll(", \\[plan_id=\\d+]|\\*\\(\\d+\\) ", "")
            .replaceAll("(QueryStage|HotRead stage) \\d+", "$1");
    Matcher id = ID.matcher(text);
    return id.replaceAll(found -> ids.computeIfAbsent(found.group(), unused -> "#" + ids.size()));
  }
}
