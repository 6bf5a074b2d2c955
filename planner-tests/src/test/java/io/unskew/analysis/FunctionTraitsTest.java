package io.unskew.analysis;

import static org.assertj.core.api.Assertions.assertThat;

import io.unskew.exec.window.Carry;
import io.unskew.testing.Planned;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FunctionTraitsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          count(v)                  | NONE  | ONE_VALUE      | MERGE  | true
          min(s)                    | NONE  | ONE_VALUE      | MERGE  | true
          max(d)                    | BYTES | ONE_VALUE      | MERGE  | true
          bit_or(v)                 | NONE  | NUMBERS        | MERGE  | true
          sum(t)                    | NONE  | NUMBERS        | MERGE  | true
          sum(v)                    | NONE  | NUMBERS        | MERGE  | false
          sum(f)                    | VALUE | NUMBERS        | REPLAY | false
          avg(t)                    | BYTES | NUMBERS        | REPLAY | false
          avg(m)                    | NONE  | NUMBERS        | MERGE  | true
          approx_count_distinct(v)  | NONE  | OBJECT         | MERGE  | true
          approx_percentile(v, 0.5) | VALUE | OBJECT         | REPLAY | false
          percentile(v, 0.5)        | NONE  | RANKED_VALUES  | MERGE  | true
          mode(v)                   | BYTES | COUNTED_VALUES | MERGE  | true
          collect_set(v)            | BYTES | SET            | MERGE  | true
          collect_list(v)           | PICKS | LIST           | MERGE  | false
          last(v)                   | PICKS | ONE_VALUE      | MERGE  | false
          max_by(v, t)              | PICKS | NUMBERS        | MERGE  | false
          row_number()              | VALUE | ONE_VALUE      | COUNT  | false
          percent_rank()            | NONE  | ONE_VALUE      | RANK   | false
          """)
  void knows(
      String call,
      FunctionTraits.Order order,
      FunctionTraits.State state,
      Carry carry,
      boolean isExact) {
    assertThat(FunctionTraits.of(Planned.function(call)))
        .isEqualTo(new FunctionTraits(order, state, carry, isExact));
  }
}
