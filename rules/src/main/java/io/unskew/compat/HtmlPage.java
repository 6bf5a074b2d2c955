package io.unskew.compat;

import static io.unskew.compat.Scala.seq;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.lang3.function.Failable;
import org.apache.spark.ui.SparkUITab;
import org.apache.spark.ui.UIUtils;
import org.apache.spark.ui.WebUIPage;
import scala.Function0;
import scala.Option;
import scala.xml.Node;
import scala.xml.Unparsed;

/** The front page of a tab of the Spark UI, inside Spark's own header. */
public final class HtmlPage extends WebUIPage {
  private final SparkUITab tab;
  private final Supplier<String> html;

  /** {@code html} is trusted: it must have escaped any text of the user's. */
  public HtmlPage(SparkUITab tab, Supplier<String> html) {
    super("");
    this.tab = tab;
    this.html = html;
  }

  // One of these two overrides Spark's method: Spark 4.0 moved from javax to jakarta.
  @SuppressWarnings("MissingOverride")
  public Node render(javax.servlet.http.HttpServletRequest request) {
    return withHeader(request);
  }

  @SuppressWarnings("MissingOverride")
  public Node render(jakarta.servlet.http.HttpServletRequest request) {
    return withHeader(request);
  }

  /** Releases differ in how many flags follow the help text. All are off by default. */
  private Node withHeader(Object request) {
    Function0<Object> content = () -> seq(List.of(new Unparsed(html.get())));
    Method header =
        Arrays.stream(UIUtils.class.getMethods())
            .filter(method -> method.getName().equals("headerSparkPage"))
            .findFirst()
            .orElseThrow();
    List<Object> arguments =
        new ArrayList<>(List.of(request, tab.name(), content, tab, Option.empty()));
    arguments.addAll(Collections.nCopies(header.getParameterCount() - arguments.size(), false));
    return (Node) Failable.get(() -> header.invoke(null, arguments.toArray()));
  }
}
