package io.unskew.exec.window;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;

import io.unskew.compat.Exprs;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class RunningStatesTest {
  private static final Attribute VALUE = Exprs.attribute("v", DataTypes.LongType);

  private static RunningStates after(Object stateOfChunk, long mostBytes) {
    FrameNeeds.Running sum =
        new FrameNeeds.Running(new Sum(VALUE), Carry.MERGE, FrameNeeds.End.ELSEWHERE);
    FrameNeeds needs =
        new FrameNeeds(
            List.of(VALUE),
            List.of(),
            List.of(sum),
            0,
            0,
            List.of(),
            List.of(),
            List.of(),
            List.of());
    UnsafeRow row = new UnsafeRow(0);
    Chunk chunk =
        new Chunk(
            0, 0, 1, row, row, new Object[][] {{stateOfChunk}}, new int[0], new UnsafeRow[0], true);
    return new RunningStates(
        needs, List.of(chunk, chunk), 2, mostBytes, unread -> fail("The rows were read"));
  }

  @Test
  void carriesASumWithoutReadingItsRows() {
    assertThat(after(21L, 100).before(2)[0]).containsExactly(42L);
  }

  @Test
  void doesNotHideABrokenCarry() {
    assertThatThrownBy(() -> after("not a sum", 100)).isInstanceOf(ClassCastException.class);
  }

  @Test
  void givesUpAStateThatIsTooLarge() {
    assertThat(after(21L, 1).isComplete()).isFalse();
  }
}
