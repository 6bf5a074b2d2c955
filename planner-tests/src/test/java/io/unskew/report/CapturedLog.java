package io.unskew.report;

import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.logging.log4j.core.layout.PatternLayout;

/** Everything that is logged at INFO or above while an action runs. */
public final class CapturedLog {
  private CapturedLog() {}

  public static String during(Runnable action) {
    Logger root = (Logger) LogManager.getRootLogger();
    Map<String, Level> levels =
        Map.of("", root.getLevel(), "io.unskew", LogManager.getLogger("io.unskew").getLevel());
    var usual = List.copyOf(root.getAppenders().values());
    StringWriter text = new StringWriter();
    PatternLayout layout = PatternLayout.newBuilder().withPattern("%p %c %m%n").build();
    WriterAppender capture =
        WriterAppender.createAppender(layout, null, text, "capture", false, false);
    capture.start();
    usual.forEach(root::removeAppender);
    root.addAppender(capture);
    levels.keySet().forEach(name -> Configurator.setLevel(name, Level.INFO));
    try {
      action.run();
      return text.toString();
    } finally {
      Configurator.setLevel(levels);
      root.removeAppender(capture);
      usual.forEach(root::addAppender);
    }
  }
}
