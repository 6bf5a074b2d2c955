package io.unskew.bench;

import io.unskew.bench.tpcds.TpcdsTables;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads the numbers in options, and refuses those out of range. */
final class Converters {
  private static final Pattern NUMBER = Pattern.compile("(\\d*\\.?\\d+(?:e\\d)?)([km%]?)");
  private static final Map<String, Integer> POWERS_OF_TEN = Map.of("k", 3, "m", 6, "%", -2);

  private Converters() {}

  private static double within(String text, double least, double most, String expected) {
    Matcher number = NUMBER.matcher(text.toLowerCase(Locale.ROOT).replaceAll("[_\\s]", ""));
    if (number.matches()) {
      int power = POWERS_OF_TEN.getOrDefault(number.group(2), 0);
      double value = new BigDecimal(number.group(1)).scaleByPowerOfTen(power).doubleValue();
      if (value >= least && value <= most) {
        return value;
      }
    }
    throw refusal(text, expected);
  }

  private static long whole(String text, double least, double most, String expected) {
    double value = within(text, least, most, expected);
    if (value != Math.rint(value)) {
      throw refusal(text, expected);
    }
    return (long) value;
  }

  private static TypeConversionException refusal(String text, String expected) {
    return new TypeConversionException("'" + text + "' is not " + expected);
  }

  /** A number of rows. */
  static final class Rows implements ITypeConverter<Long> {
    @Override
    public Long convert(String text) {
      return whole(text, 1000, 1e15, "a number of rows from 1000 up, such as 500k or 20m");
    }
  }

  /** A count of at least one. */
  static final class Positive implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      return (int) whole(text, 1, 1e6, "a whole number from 1 to 1000000");
    }
  }

  /** A part of the whole. */
  static final class Share implements ITypeConverter<Double> {
    @Override
    public Double convert(String text) {
      return within(text, 0, 1, "a share from 0 to 1, such as 0.2 or 20%");
    }
  }

  /** A Zipf exponent. */
  static final class Exponent implements ITypeConverter<Double> {
    @Override
    public Double convert(String text) {
      return within(text, 0, 5, "an exponent from 0 to 5, such as 1.2");
    }
  }

  /** A TPC-DS scale factor. */
  static final class Scale implements ITypeConverter<Double> {
    @Override
    public Double convert(String text) {
      return within(
          text, TpcdsTables.SMALLEST_SCALE, 100_000, "a scale factor from 0.01 to 100000");
    }
  }

  /** A count that may be zero. */
  static final class Count implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      return (int) whole(text, 0, 1e6, "a whole number from 0 to 1000000");
    }
  }
}
