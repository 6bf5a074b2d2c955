package io.unskew.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Keeps docs/settings.md equal to the declarations. */
class SettingsPageTest {
  private static final Path PAGE = Path.of("..", "docs", "settings.md");
  private static final String REGENERATE = "unskew.regenerate";

  @Test
  void thePageMatchesTheDeclarations() throws IOException {
    if (Boolean.getBoolean(REGENERATE)) {
      Files.writeString(PAGE, page());
    }
    assertThat(Files.readString(PAGE))
        .as("run with -D%s=true to update %s", REGENERATE, PAGE)
        .isEqualToNormalizingNewlines(page());
  }

  private static String page() {
    return """
    <!-- Generated from Settings.java by SettingsPageTest, with -D%s=true. -->
    # Settings

    None needs tuning. Each belongs to the session: give it with `--conf`, `SET` or
    `spark.conf.set`, and it holds from the next query. A cached DataFrame keeps the settings that
    `cache()` saw. Names may be in any letter case. `SET` refuses a bad value under the spelling below;
    under another, or if two spellings disagree, Unskew warns and is off until that is put right.
    A name under `spark.unskew.` that is not listed here gets a warning in the log.

    | Setting | Default | Meaning |
    | --- | --- | --- |
    %s\
    """
        .formatted(
            REGENERATE,
            Settings.all().stream()
                .map(entry ->
                    "| `%s` | `%s` | %s |\n"
                        .formatted(entry.key(), entry.defaultValueString(), entry.doc()))
                .collect(Collectors.joining()));
  }
}
