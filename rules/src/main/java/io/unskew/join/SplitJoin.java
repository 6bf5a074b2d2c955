package io.unskew.join;

import static io.unskew.compat.Scala.list;
import static io.unskew.compat.Scala.optional;

import io.unskew.compat.Aggregates;
import io.unskew.compat.Exprs;
import io.unskew.compat.Joins;
import io.unskew.compat.Plans;
import io.unskew.config.Settings;
import io.unskew.decision.Declined;
import io.unskew.decision.Reason;
import io.unskew.decision.Technique;
import io.unskew.exec.UnlessEmptyExec;
import io.unskew.split.Split;
import io.unskew.split.Spread;
import io.unskew.split.Step;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * Joins a hot partition in {@link Tiles}.
 *
 * <pre>
 *   Join(L, R)  =>  Join(L1, R), Join(L2, R), ...           one side hot
 *               =>  Join(Li, Rj) for all i and j            both hot
 * </pre>
 *
 * <p>8 million rows against 10,000 make 64 x 1 tiles; 30,000 against 30,000 make 8 x 8.
 *
 * <p>A tile may report an unmatched row only if it sees the whole other side. In {@code users LEFT
 * JOIN events} with events in two pieces, a user whose events are all in the first piece would come
 * out of the second with NULLs. So there the tiles join as inner joins, and a {@link MatchPass}
 * adds the unmatched rows, once. It also answers semi, anti and existence joins against a split
 * side.
 *
 * <p>Spark goes through the rows of one side, the streamed one, and for each through its matches.
 * Dividing the other side changes that sequence. That matters if the order of the result must be
 * kept, and to {@code EXISTS} with a condition, which stops at the first match: a tile that has no
 * match would compare every pair. Then only the streamed side is divided, or else the other side
 * just for keys with very few streamed rows.
 */
public final class SplitJoin extends Step {
  /** Beyond this many pairs a row, sorting costs little and a buffered group is faster to scan. */
  private static final double PAIRS_PER_ROW_TO_SORT = 32;

  /** Replication may read this many rows for each row of the partition, or for ten pairs. */
  private static final double MAX_READS_PER_ROW = 2;

  /** The tiles of an early exit compare at most this many pairs for each row that Spark reads. */
  private static final int MAX_SEARCHES_OF_A_KEY = 8;

  private final BaseJoinExec join;
  private final Step left;
  private final Step right;
  private final double[] pairs;

  private SplitJoin(BaseJoinExec join, Step left, Step right, JoinLoad estimate) {
    super((SparkPlan) join, estimate.load());
    this.join = join;
    this.left = left;
    this.right = right;
    this.pairs = estimate.pairs();
  }

  public static SplitJoin of(BaseJoinExec join, Step left, Step right) {
    return new SplitJoin(join, left, right, JoinLoad.of(join, left.load(), right.load()));
  }

  @Override
  public Spread split(Split split, int[] wanted) {
    split.requireOn(Settings.JOIN);
    requireDeterministic();
    JoinType type = join.joinType();
    boolean keepsLeft = Joins.keepsUnmatchedLeft(type);
    boolean keepsRight = Joins.keepsUnmatchedRight(type);
    if (!(type instanceof InnerLike || keepsLeft || keepsRight || Joins.testsExistence(type))) {
      throw new Declined(Reason.UNSUPPORTED_OPERATOR, type + " join");
    }

    int[] need = atLeastOwnNeed(split, wanted);
    if (split.ties().isKept(node()) || exitsEarly()) {
      return inSparksSequence(split, need);
    } else if (runsUsersCode() && (keepsLeft || keepsRight)) {
      // A match pass would run the function on the same pair again.
      if (keepsLeft && keepsRight) {
        throw new Declined(Reason.NON_DETERMINISTIC, "a user-defined function would run again");
      }
      return divideOnly(split, keepsLeft ? left : right, need, Optional.empty());
    }
    int[] tiles = split.each(hot -> affordableTiles(split, hot, need[hot]));
    int[] leftWish = split.each(hot -> leftPieces(split.partition(hot), tiles[hot]));
    Spread leftRows = left.split(split, leftWish);
    Spread rightRows = right.split(split, split.each(hot -> tiles[hot] / leftWish[hot]));
    return joinPieces(split, leftRows, rightRows, Optional.empty());
  }

  private boolean exitsEarly() {
    return Joins.testsExistence(join.joinType()) && condition().isPresent();
  }

  private boolean runsUsersCode() {
    return condition()
        .filter(c -> Exprs.exists(c, UserDefinedExpression.class::isInstance))
        .isPresent();
  }

  private Spread inSparksSequence(Split split, int[] need) {
    Step streamed = Joins.streamsLeft(join) ? left : right;
    Step other = streamed == left ? right : left;
    Joins.Method method = Joins.methodOf(join);
    if (Joins.padsWithNulls(join, streamed.node())
        || (exitsEarly()
            && Plans.exists(
                other.node(), node -> Plans.isShuffledJoin(node) || node instanceof WindowExec))) {
      throw new Declined(Reason.ORDER_RELIED_ON, "the order in which the join finds its matches");
    }
    int mostRows = split.ties().isKept(node()) ? 1 : MAX_SEARCHES_OF_A_KEY;
    double otherRows = split.largestOfHot(other.load().rows());
    boolean dividesOther =
        method == Joins.Method.SORT
            && otherRows > split.largestOfHot(streamed.load().rows())
            && (split.isForced() || split.largestOfHot(pairs) < mostRows * otherRows)
            && !Plans.exists(other.node(), Plans::needsDistribution)
            // The tiles also try pairs that Spark never gets to, which must not show.
            && !runsUsersCode()
            && !(exitsEarly() && split.ties().repeatsEveryBit());
    return dividesOther
        ? divideOther(split, streamed, other, need, mostRows)
        : divideOnly(split, streamed, need, Optional.of(method));
  }

  /** Each piece of one side meets the whole other side, and compares the pairs that Spark does. */
  private Spread divideOnly(Split split, Step divided, int[] need, Optional<Joins.Method> method) {
    Step other = divided == left ? right : left;
    int[] pieces =
        split.each(
            hot -> {
              int p = split.partition(hot);
              // How many pairs an early exit compares is not known, so they justify no reading.
              double shared = divided.load().rows()[p] + (exitsEarly() ? 0 : pairs[p] / 10);
              double affordable = 1 + MAX_READS_PER_ROW * shared / (other.load().rows()[p] + 1);
              return split.isForced() ? need[hot] : (int) Math.min(need[hot], affordable);
            });
    Spread dividedRows = divided.split(split, pieces);
    Spread otherRows = other.split(split, split.whole()).gathered(split);
    if (method.filter(chosen -> chosen != Joins.Method.SORT).isPresent()
        && !HashChoice.fits(split, otherRows.largestBytes(), List.of())) {
      throw new Declined(Reason.ORDER_RELIED_ON, "every piece would need Spark's large hash table");
    }
    split.leftUndivided(
        new Declined(Reason.INDIVISIBLE, "the hot side of this join must stay whole"));
    split.leftSerial(
        split.largestOfHot(load().splitNanos()) / Arrays.stream(pieces).max().orElse(1));
    return divided == left
        ? joinPieces(split, dividedRows, otherRows, method)
        : joinPieces(split, otherRows, dividedRows, method);
  }

  /**
   * Keys with at most {@code mostRows} streamed rows meet the pieces of the other side. Any other
   * key is joined as Spark planned it, in a task that as a rule finds nothing to do.
   */
  private Spread divideOther(Split split, Step streamed, Step other, int[] need, int mostRows) {
    List<Expression> keys = list(streamed == left ? join.leftKeys() : join.rightKeys());
    split.repeatability(streamed.node()).require(keys);
    Supplier<Spread> readers =
        forManyTiles(split, streamed, keys, streamed.split(split, split.whole()).gathered(split))
            .share(split);
    Function<KeysBySizeExec.Kept, Spread> keep =
        kept -> {
          Spread rows = readers.get();
          var choice = new KeysBySizeExec.Choice(Exprs.ascending(keys), mostRows, kept);
          return rows.with(new KeysBySizeExec(choice, Plans.sorted(choice.byKey(), rows.plan())))
              .within(rows.largestBytes());
        };
    BinaryOperator<Spread> joined =
        (streamedRows, otherRows) ->
            streamed == left
                ? joinPieces(split, streamedRows, otherRows, Optional.of(Joins.Method.SORT))
                : joinPieces(split, otherRows, streamedRows, Optional.of(Joins.Method.SORT));
    int[] tiles = split.each(hot -> affordableTiles(split, hot, need[hot]));
    Spread small = joined.apply(keep.apply(KeysBySizeExec.Kept.SMALL), other.split(split, tiles));
    Spread large =
        joined.apply(keep.apply(KeysBySizeExec.Kept.LARGE), other.split(split, split.whole()));
    SparkPlan ifAny =
        new UnlessEmptyExec(large.plan(), keep.apply(KeysBySizeExec.Kept.LARGE).plan());
    return Spread.concat(Plans.output(node()), List.of(small, large.with(ifAny)));
  }

  /** {@code method} is empty if any will do. */
  private Spread joinPieces(
      Split split, Spread leftRows, Spread rightRows, Optional<Joins.Method> method) {
    JoinType type = join.joinType();
    boolean keepsLeft = Joins.keepsUnmatchedLeft(type);
    boolean keepsRight = Joins.keepsUnmatchedRight(type);
    if (Joins.isMergeTarget(left.node())
        && (!rightRows.isWhole()
            || split.largestOfHot(right.load().rows()) > split.largestOfHot(left.load().rows()))) {
      throw new Declined(Reason.UNSUPPORTED_OPERATOR, "a MERGE whose source is the hot side");
    }
    if (!leftRows.isWhole() || !rightRows.isWhole()) {
      boolean both = !leftRows.isWhole() && !rightRows.isWhole();
      split.used(
          both ? Technique.TILES : Technique.REPLICATED_SIDE, Tiles.counts(leftRows, rightRows));
    }

    boolean matchesLeft = (keepsLeft || Joins.testsExistence(type)) && !rightRows.isWhole();
    boolean matchesRight = keepsRight && !leftRows.isWhole();
    if (!rightRows.isWhole() || matchesRight) {
      leftRows = forManyTiles(split, left, list(join.leftKeys()), leftRows);
    }
    if (!leftRows.isWhole() || matchesLeft) {
      rightRows = forManyTiles(split, right, list(join.rightKeys()), rightRows);
    }
    if (!matchesLeft && !matchesRight) {
      return joinTiles(
          split,
          method,
          type,
          new JoinSide(leftRows, list(join.leftKeys())),
          new JoinSide(rightRows, list(join.rightKeys())));
    }

    Supplier<JoinSide> leftSide = readTwice(split, left, leftRows, list(join.leftKeys()));
    Supplier<JoinSide> rightSide = readTwice(split, right, rightRows, list(join.rightKeys()));
    if (Joins.testsExistence(type)) {
      return MatchPass.apply(split, type, leftSide, rightSide.get(), condition());
    }
    JoinType tileType =
        keepsLeft && !matchesLeft
            ? Joins.LEFT_OUTER
            : keepsRight && !matchesRight ? Joins.RIGHT_OUTER : Joins.INNER;
    List<Spread> parts = new ArrayList<>();
    parts.add(joinTiles(split, method, tileType, leftSide.get(), rightSide.get()));
    if (matchesLeft) {
      parts.add(unmatched(split, leftSide, rightSide.get()));
    }
    if (matchesRight) {
      parts.add(unmatched(split, rightSide, leftSide.get()));
    }
    return Spread.concat(Plans.output(node()), parts);
  }

  /**
   * Each tile computes its side anew. After {@code dropDuplicates(k)} each would keep the row that
   * reached it first, and rows of one key would be joined with different ones.
   */
  private static Spread forManyTiles(Split split, Step side, List<Expression> keys, Spread rows) {
    side.requireRerunnable(keys);
    boolean combinesRows =
        Plans.exists(side.node(), node -> Aggregates.isKnown(node) || node instanceof WindowExec);
    return combinesRows && !split.repeatability(side.node()).isExact()
        ? rows.stored(split, "keep one result for all tiles")
        : rows;
  }

  private Optional<Expression> condition() {
    return optional(join.condition());
  }

  /** The shape that reads the fewest rows: pieces of equal size on both sides. */
  private int leftPieces(int partition, int tiles) {
    if (Joins.isMergeTarget(left.node())) {
      return tiles;
    } else if (left.canDivide() != right.canDivide()) {
      return left.canDivide() ? tiles : 1;
    }
    double ratio = (left.load().rows()[partition] + 1) / (right.load().rows()[partition] + 1);
    int pieces = (int) Math.max(1, Math.min(tiles, Math.round(Math.sqrt(tiles * ratio))));
    return tiles / pieces == 1 && ratio >= 1 ? tiles : pieces;
  }

  private int affordableTiles(Split split, int hot, int wanted) {
    int partition = split.partition(hot);
    double leftRows = left.load().rows()[partition];
    double rightRows = right.load().rows()[partition];
    double budget = MAX_READS_PER_ROW * (leftRows + rightRows + pairs[partition] / 10);
    int tiles = wanted;
    while (tiles > 1 && !split.isForced()) {
      int leftPieces = leftPieces(partition, tiles);
      int rightPieces = tiles / leftPieces;
      if (leftPieces * rightRows + rightPieces * leftRows <= budget) {
        break;
      }
      tiles = tiles * 3 / 4;
    }
    return tiles;
  }

  private Spread joinTiles(
      Split split,
      Optional<Joins.Method> method,
      JoinType type,
      JoinSide leftSide,
      JoinSide rightSide) {
    double rows = split.largestOfHot(left.load().rows()) + split.largestOfHot(right.load().rows());
    boolean explodes =
        !leftSide.rows().isWhole()
            && !rightSide.rows().isWhole()
            && split.largestOfHot(pairs) > PAIRS_PER_ROW_TO_SORT * rows;
    Tiles tiles = new Tiles(leftSide, rightSide);
    return explodes || method.isPresent()
        ? tiles.join(method.orElse(Joins.Method.SORT), type, condition())
        : tiles.join(split, type, condition());
  }

  private Supplier<JoinSide> readTwice(Split split, Step step, Spread rows, List<Expression> keys) {
    split
        .repeatability(step.node())
        .require(MatchPass.decidingColumns(rows.output(), keys, condition()));
    Supplier<Spread> readers = rows.share(split);
    return () -> new JoinSide(readers.get(), keys);
  }

  /** The rows of one side that match nothing, with NULLs for the other. */
  private Spread unmatched(Split split, Supplier<JoinSide> kept, JoinSide other) {
    Spread rows = MatchPass.apply(split, Joins.LEFT_ANTI, kept, other, condition());
    List<NamedExpression> padded = new ArrayList<>();
    for (Attribute column : Plans.output(node())) {
      padded.add(
          rows.plan().outputSet().contains(column)
              ? column
              : Exprs.aliasAs(Exprs.literal(null, column.dataType()), column));
    }
    return rows.with(Plans.project(padded, rows.plan()));
  }
}
