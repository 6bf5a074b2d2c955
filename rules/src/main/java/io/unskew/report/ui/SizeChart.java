package io.unskew.report.ui;

import io.unskew.decision.Action;
import io.unskew.decision.Decision;
import io.unskew.decision.Skew;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.apache.spark.util.Utils;

/** Bars for the partitions before a rewrite and for its planned pieces, to one scale. */
final class SizeChart {
  private static final int PANEL_WIDTH = 220;
  private static final int GAP = 20;
  static final int WIDTH = 2 * PANEL_WIDTH + GAP;

  private static final int BAR_HEIGHT = 80;
  private static final int LABEL_HEIGHT = 18;
  private static final int MAX_HOT_BARS = 32;
  private static final String HOT = "#d9622b";
  private static final String SPLIT = "#2b8a5f";
  private static final String COLD = "#8fa8c0";

  private SizeChart() {}

  static String of(Decision decision) {
    Skew skew = decision.skew();
    if (skew.hotPartitions() == 0) {
      return "";
    }
    String panels = panel(0, "before", skew.hotBytes(), HOT, skew);
    if (decision.action() == Action.SPLIT || decision.action() == Action.WOULD_SPLIT) {
      panels +=
          panel(
              PANEL_WIDTH + GAP, "after, as planned", pieces(skew, decision.splits()), SPLIT, skew);
    }
    return "<svg role=\"img\" aria-label=\"Partition sizes\" width=\"%s\" height=\"%s\">%s</svg>"
        .formatted(WIDTH, BAR_HEIGHT + LABEL_HEIGHT, panels);
  }

  /** Hot partitions share the splits in proportion to their sizes. */
  private static List<Long> pieces(Skew skew, int splits) {
    double total = Math.max(1, skew.hotBytes().stream().mapToLong(Long::longValue).sum());
    List<Long> pieces = new ArrayList<>();
    for (long bytes : skew.hotBytes()) {
      int count = (int) Math.max(1, Math.round(splits * bytes / total));
      pieces.addAll(Collections.nCopies(count, bytes / count));
    }
    pieces.sort(Comparator.reverseOrder());
    return pieces;
  }

  private static String panel(int left, String title, List<Long> hot, String colour, Skew skew) {
    List<Long> sizes = new ArrayList<>(hot.subList(0, Math.min(MAX_HOT_BARS, hot.size())));
    int hotBars = sizes.size();
    sizes.addAll(skew.coldBytes());
    double step = (double) PANEL_WIDTH / sizes.size();
    StringBuilder svg = new StringBuilder();
    for (int i = 0; i < sizes.size(); i++) {
      double height =
          Math.max(1, (double) BAR_HEIGHT * sizes.get(i) / Math.max(1, skew.largestBytes()));
      svg.append(
          String.format(
              Locale.ROOT,
              "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"><title>%s</title></rect>",
              left + i * step,
              BAR_HEIGHT - height,
              0.85 * step,
              height,
              i < hotBars ? colour : COLD,
              Utils.bytesToString(sizes.get(i))));
    }
    return svg
        + "<text x=\"%s\" y=\"%s\" font-size=\"12\" fill=\"currentColor\">%s: largest %s</text>"
            .formatted(
                left,
                BAR_HEIGHT + LABEL_HEIGHT - 4,
                title,
                Utils.bytesToString(Collections.max(sizes)));
  }
}
