package io.unskew.bench.report;

import io.unskew.bench.measure.Arm;
import io.unskew.bench.measure.Replay;
import io.unskew.bench.measure.Replay.Placement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** One arm's tasks as SVG paths, in milliseconds across and slots down. */
record Timeline(Arm arm, long millis, String seconds, String longestSeconds, List<Stroke> strokes) {
  private static final int STAGE_STYLES = 3;

  /** Tasks that are drawn alike. */
  record Stroke(String style, String path) {}

  static Timeline of(Arm arm, Replay replay) {
    Map<Integer, List<Placement>> byStage =
        replay.placements().stream()
            .collect(
                Collectors.groupingBy(Placement::stageId, LinkedHashMap::new, Collectors.toList()));
    List<Stroke> strokes = new ArrayList<>();
    for (List<Placement> stage : byStage.values()) {
      strokes.add(new Stroke("stage" + strokes.size() % STAGE_STYLES, path(stage)));
    }
    Optional<Placement> longest =
        replay.placements().stream().max(Comparator.comparingLong(Placement::millis));
    longest.ifPresent(task -> strokes.add(new Stroke("longest", path(List.of(task)))));
    return new Timeline(
        arm,
        replay.millis(),
        Table.seconds((double) replay.millis()),
        Table.seconds((double) longest.map(Placement::millis).orElse(0L)),
        strokes);
  }

  private static String path(List<Placement> tasks) {
    return tasks.stream()
        .map(task -> "M" + task.startMillis() + " " + task.slot() + ".5h" + task.millis())
        .collect(Collectors.joining());
  }
}
