package io.unskew.rewrite;

import io.unskew.decision.Reason;
import io.unskew.decision.Refusal;
import io.unskew.decision.Technique;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a parallel plan is made of and what it costs besides its rows. Branches that read the same
 * pieces have the same entries, so joining their footprints counts nothing twice.
 */
public final class Footprint {
  static final Footprint NONE = new Footprint(List.of());

  /** Each entry is told from an equal one by its identity. */
  private final List<Object> entries;

  record Division(Technique technique, int pieces) {}

  record Overhead(int stages, double serialNanos) {}

  /** Why an operator left about this many rows in one piece. */
  record Undivided(Refusal why, double rows) {}

  private Footprint(List<Object> entries) {
    this.entries = entries;
  }

  Footprint plus(Object entry) {
    return and(new Footprint(List.of(entry)));
  }

  Footprint and(Footprint other) {
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    return new Footprint(
        Stream.concat(entries.stream(), other.entries.stream()).filter(seen::add).toList());
  }

  public Set<Technique> techniques() {
    return all(Division.class).map(Division::technique).collect(Collectors.toUnmodifiableSet());
  }

  public int mostPieces() {
    return all(Division.class).mapToInt(Division::pieces).max().orElse(0);
  }

  public int stages() {
    return all(Overhead.class).mapToInt(Overhead::stages).sum();
  }

  /** Work on the hot rows that stays in one task. */
  public double serialNanos() {
    return all(Overhead.class).mapToDouble(Overhead::serialNanos).sum();
  }

  /** Why the plan must not run. If it divides nothing, the operator with the most rows says why. */
  public Optional<Refusal> refusal() {
    Refusal undivided =
        all(Undivided.class)
            .max(Comparator.comparingDouble(Undivided::rows))
            .map(Undivided::why)
            .orElse(new Refusal(Reason.INDIVISIBLE, ""));
    return all(Refusal.class)
        .findFirst()
        .or(() -> Optional.of(undivided).filter(why -> mostPieces() == 0));
  }

  private <T> Stream<T> all(Class<T> kind) {
    return entries.stream().filter(kind::isInstance).map(kind::cast);
  }
}
