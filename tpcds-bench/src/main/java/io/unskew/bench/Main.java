package io.unskew.bench;

import io.unskew.bench.suite.BadInputException;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.spark.sql.AnalysisException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** The program behind {@code tpcds-bench/run}, and the main class for spark-submit. */
@Command(
    name = "tpcds-bench/run",
    description = "Measures skewed queries with and without Unskew.",
    scope = ScopeType.INHERIT,
    showDefaultValues = true,
    usageHelpWidth = 100,
    subcommands = {
      DemoCommand.class,
      CasesCommand.class,
      TpcdsCommand.class,
      SweepCommand.class,
      MemoryCommand.class
    })
public final class Main {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main() {}

  /** Exits with 1 if a query failed or an answer differed, and with 2 on bad input. */
  public static void main(String[] args) {
    int status = commandLine().execute(args);
    // YARN takes any call of exit in a driver for a failure.
    if (status != ExitCode.OK) {
      System.exit(status);
    }
  }

  static CommandLine commandLine() {
    return new CommandLine(new Main())
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setSubcommandsCaseInsensitive(true)
        .setParameterExceptionHandler(
            (error, args) -> refuse(error.getCommandLine(), error.getMessage()))
        .setExecutionExceptionHandler(Main::explain);
  }

  private static int explain(Exception error, CommandLine command, ParseResult parsed)
      throws Exception {
    if (error instanceof BadInputException || error instanceof AnalysisException) {
      return refuse(command, error.getMessage());
    }
    if (error instanceof IOException || error instanceof UncheckedIOException) {
      return refuse(command, error.toString());
    }
    throw error;
  }

  private static int refuse(CommandLine command, @Nullable String message) {
    command.getErr().println(message);
    command.getErr().println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
    return ExitCode.USAGE;
  }
}
