package io.unskew.bench.suite;

/** A mistake in the options or the SQL files. Its message is all that the user needs to see. */
public final class BadInputException extends RuntimeException {
  public BadInputException(String message) {
    super(message);
  }
}
