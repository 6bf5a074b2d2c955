package io.unskew.decision;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What was done about one run of operators on one shuffle, or why nothing was. */
public final class Decision {
  private static final Logger LOG = LoggerFactory.getLogger(Decision.class);
  private static final int KEYS_SHOWN = 5;

  /**
   * What a decision is about.
   *
   * @param executionId the SQL execution, as in the Spark UI, or -1 outside one
   * @param operator "Aggregate", "Join", "Window", or the name of another operator
   * @param showsKeys whether key values may appear in plans, logs and the UI
   */
  public record Subject(
      long executionId, String operator, List<String> keyColumns, boolean showsKeys) {}

  /** A parallel plan: how it divides the rows, into how many pieces, and what it should save. */
  public record Remedy(Set<Technique> techniques, int splits, long savedMillis) {
    /** No parallel plan was made. */
    public static final Remedy NONE = new Remedy(Set.of(), 0, 0);
  }

  private final Subject subject;
  private final Skew skew;
  private final Remedy remedy;
  private final @Nullable Declined declined;
  private volatile boolean executed;

  /** A decision to rewrite, if {@code declined} is null. */
  public Decision(Subject subject, Skew skew, Remedy remedy, @Nullable Declined declined) {
    this.subject = subject;
    this.skew = skew;
    this.remedy = declined == null || declined.reason() == Reason.DRY_RUN ? remedy : Remedy.NONE;
    this.declined = declined;
  }

  public Decision declined(Declined why) {
    return new Decision(subject, skew, remedy, why);
  }

  public Subject subject() {
    return subject;
  }

  public String operator() {
    return subject.operator();
  }

  public Skew skew() {
    return skew;
  }

  public Remedy remedy() {
    return remedy;
  }

  public int splits() {
    return remedy.splits();
  }

  /** Why nothing was rewritten; empty for a rewrite. */
  public Optional<Reason> reason() {
    return Optional.ofNullable(declined).map(Declined::reason);
  }

  /** The operator, function or setting that the reason is about, if any. */
  public String detail() {
    return declined == null ? "" : declined.detail();
  }

  /** Whether the rewritten plan ran. Spark may still drop one, for a twin stage that it reuses. */
  public boolean isApplied() {
    return executed;
  }

  public synchronized void markExecuted() {
    if (!executed) {
      executed = true;
      LOG.info("Unskew split a skewed {}: {}", operator().toLowerCase(Locale.ROOT), summary());
    }
  }

  public Action action() {
    if (declined == null) {
      return executed ? Action.SPLIT : Action.NOT_RUN;
    }
    return switch (declined.reason()) {
      case NO_SKEW -> Action.NO_SKEW;
      case DRY_RUN -> Action.WOULD_SPLIT;
      default -> Action.DECLINED;
    };
  }

  /** How the hot rows are divided, or why they are not. */
  public String explanation() {
    if (declined == null || declined.reason() == Reason.DRY_RUN) {
      return "by " + String.join(", ", techniques());
    }
    return describe(declined);
  }

  /** The hottest key values, if the user lets plans, logs and the UI show them. */
  public Optional<List<String>> shownKeys() {
    return subject.showsKeys()
        ? Optional.of(skew.hotKeys().stream().limit(KEYS_SHOWN).map(Skew.HotKey::value).toList())
        : Optional.empty();
  }

  /** One line for plans and logs. It holds key values only if the user asked for them. */
  public String summary() {
    StringJoiner text = new StringJoiner(", ");
    text.add("keys=" + subject.keyColumns());
    if (!remedy.techniques().isEmpty()) {
      text.add("by=" + techniques());
      text.add("splits=" + remedy.splits());
    }
    text.add("hotPartitions=" + skew.hotPartitions() + "/" + skew.partitions());
    text.add("hotKeys=" + skew.hotKeyCount());
    text.add("hotShare=" + skew.hotPercent() + "%");
    // A value with a line break must not start a line of its own.
    shownKeys().ifPresent(values -> text.add("values=" + values.toString().replaceAll("\\R", " ")));
    if (declined != null) {
      text.add("declined: " + describe(declined));
    }
    return text.toString();
  }

  private List<String> techniques() {
    return remedy.techniques().stream().sorted().map(Technique::label).toList();
  }

  private static String describe(Declined why) {
    return why.reason().explanation() + (why.detail().isEmpty() ? "" : " (" + why.detail() + ")");
  }

  @Override
  public String toString() {
    return operator() + " " + summary();
  }
}
