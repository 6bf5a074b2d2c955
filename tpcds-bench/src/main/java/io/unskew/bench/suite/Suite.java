package io.unskew.bench.suite;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.FilenameUtils;
import org.apache.commons.io.IOCase;

/** A folder with {@code tables.sql}, and SQL or PySpark cases beside it or in {@code cases/}. */
public final class Suite {
  private static final String EXTENSION = ".sql";
  private static final String TABLES = "tables";
  private static final String HAND = ".hand";
  private static final double ROUNDING_TOLERANCE = 1e-9;
  private static final Pattern TOLERANCE =
      Pattern.compile("(?i)--\\s*tolerance\\s*:\\s*(\\d*\\.?\\d+(?:e-?\\d+)?)");

  private final String name;

  /** By file name in lower case, without the extension. */
  private final SortedMap<String, String> scripts = new TreeMap<>();

  private final Map<String, String> fileNames = new HashMap<>();

  private Suite(String name, Path folder) throws IOException {
    this.name = name;
    read(folder);
    if (Files.isDirectory(folder.resolve("cases"))) {
      read(folder.resolve("cases"));
    }
  }

  /** The suite of that name in the jar, or else the folder at that path. */
  public static Suite load(String name) throws IOException {
    URL builtIn =
        name.matches("[\\w-]+")
            ? Suite.class.getResource("/suites/" + name.toLowerCase(Locale.ROOT))
            : null;
    if (builtIn == null) {
      if (!Files.isDirectory(Path.of(name))) {
        throw new BadInputException("'" + name + "' is neither a built-in suite nor a folder.");
      }
      return new Suite(name, Path.of(name));
    }
    URI uri = URI.create(builtIn.toString());
    if (!uri.getScheme().equals("jar")) {
      return new Suite(name, Path.of(uri));
    }
    try (FileSystem jar = FileSystems.newFileSystem(uri, Map.of())) {
      return new Suite(name, jar.provider().getPath(uri));
    }
  }

  private void read(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.toList()) {
        String fileName = file.getFileName().toString().toLowerCase(Locale.ROOT);
        if (FilenameUtils.isExtension(fileName, "sql", "py") && !fileName.startsWith(".")) {
          String script = new String(Files.readAllBytes(file), UTF_8);
          String key = FilenameUtils.removeExtension(fileName);
          fileNames.put(key, fileName);
          if (scripts.put(key, script) != null) {
            throw new BadInputException(name + " has two files named " + fileName + ".");
          }
        }
      }
    }
  }

  /** The text of {@code tables.sql}. */
  public String tablesScript() {
    return script(TABLES);
  }

  /** The cases whose names match any of the globs, each of which must match one. */
  public List<Case> cases(List<String> globs) {
    List<String> names =
        scripts.keySet().stream()
            .filter(key -> !key.equals(TABLES) && !key.endsWith(HAND))
            .toList();
    for (String glob : globs) {
      if (names.stream().noneMatch(key -> matches(key, glob))) {
        throw new BadInputException(
            "No case of " + name + " matches '" + glob + "'. Its cases: " + names + ".");
      }
    }
    return names.stream()
        .filter(key -> globs.stream().anyMatch(glob -> matches(key, glob)))
        .map(this::toCase)
        .toList();
  }

  private static boolean matches(String caseName, String glob) {
    return FilenameUtils.wildcardMatch(caseName, glob.strip(), IOCase.INSENSITIVE);
  }

  private Case toCase(String key) {
    Matcher tolerance = TOLERANCE.matcher(script(key));
    return new Case(
        key,
        query(key),
        scripts.containsKey(key + HAND) ? query(key + HAND) : null,
        tolerance.find() ? Double.parseDouble(tolerance.group(1)) : ROUNDING_TOLERANCE);
  }

  private Query query(String key) {
    return Query.parse(fileNames.getOrDefault(key, key), script(key));
  }

  private String script(String key) {
    String script = scripts.get(key);
    if (script == null) {
      throw new BadInputException(name + " has no " + key + EXTENSION + ".");
    }
    return script;
  }
}
