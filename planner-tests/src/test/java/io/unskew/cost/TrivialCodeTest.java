package io.unskew.cost;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.apache.spark.api.python.SimplePythonFunction;
import org.apache.spark.sql.api.java.UDF1;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which functions of a user's are told to be trivial without being run. */
class TrivialCodeTest {
  private static final String PICKLE =
      """
      import sys, hashlib
      from pyspark import cloudpickle
      from pyspark.sql.types import StringType
      exec(sys.argv[1].replace(';;', '\\n'))
      sys.stdout.buffer.write(b'%d.%d\\n' % sys.version_info[:2] + cloudpickle.dumps((f, StringType())))
      """;

  private static long recursive(long n) {
    return n < 2 ? n : recursive(n - 1) + recursive(n - 2);
  }

  private static long looping(long n) {
    long sum = 0;
    for (long i = 0; i < n; i++) {
      sum += i;
    }
    return sum;
  }

  private static String label(long n) {
    return ("n" + Math.abs(n)).toUpperCase(Locale.ROOT);
  }

  @Test
  void straightCodeOverTheBasicsIsTrivial() {
    assertThat(
            List.<UDF1<Long, Object>>of(
                n -> n == null ? 0 : n + 1,
                TrivialCodeTest::label,
                n -> label(n).length(),
                Long::toHexString))
        .allMatch(JvmCode::isTrivial);
  }

  @Test
  void loopsRecursionAndLibrariesAreNot() {
    Runnable unknown = () -> {};
    UDF1<Long, Object> wrapped = TrivialCodeTest::looping;
    assertThat(
            List.<UDF1<Long, Object>>of(
                TrivialCodeTest::looping,
                n -> recursive(n) + 1,
                n -> LongStream.range(0, n).sum(),
                n -> Pattern.compile(label(n)),
                n -> wrapped.call(n + 1),
                n -> {
                  Thread.sleep(n);
                  return n;
                },
                n -> {
                  unknown.run();
                  return n;
                }))
        .noneMatch(JvmCode::isTrivial);
  }

  @ParameterizedTest
  @EnabledIfEnvironmentVariable(named = "PYSPARK_PYTHON", matches = ".+")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "f = lambda s: s | true",
        "f = lambda s: str(len(s)) + s.upper()[:3] if s else None | true",
        "f = lambda s: hashlib.md5(s.encode()).hexdigest() | false",
        "f = lambda n: sum(range(n)) | false",
        "f = lambda s: [c for c in s] | false",
        "def f(s):;; import time;; time.sleep(1) | false",
        "def f(n):;; while True:;;  n += 1 | false",
        "f = hashlib.md5 | false"
      })
  void readsAPythonPickle(String code, boolean isTrivial) throws IOException {
    byte[] out =
        new ProcessBuilder(System.getenv("PYSPARK_PYTHON"), "-c", PICKLE, code)
            .start()
            .getInputStream()
            .readAllBytes();
    String version = new String(out, StandardCharsets.ISO_8859_1).lines().findFirst().orElseThrow();
    byte[] pickle = Arrays.copyOfRange(out, version.length() + 1, out.length);
    assertThat(
            PythonCode.isTrivial(
                new SimplePythonFunction(
                    pickle, Map.of(), List.of(), "", version, List.of(), null)))
        .isEqualTo(isTrivial);
  }
}
