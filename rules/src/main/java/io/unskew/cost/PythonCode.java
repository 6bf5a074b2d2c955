package io.unskew.cost;

import io.unskew.compat.Scala;
import java.io.IOException;
import java.util.Arrays;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import net.razorvine.pickle.Opcodes;
import net.razorvine.pickle.PickleException;
import net.razorvine.pickle.Unpickler;
import org.apache.spark.api.python.PythonFunction;

/**
 * Tells from its pickle that a Python function is trivial: it has no loop, and calls nothing but
 * basic functions and methods. Nothing in the pickle is built or run.
 */
final class PythonCode extends Unpickler {
  private static final int MAX_PICKLE_BYTES = 8192;
  private static final Pattern PART_OF_ANY_PICKLE =
      Pattern.compile("pyspark\\.(cloudpickle|sql\\.types).*|builtins|types");
  private static final Set<String> BASIC_NAMES =
      Set.of(
          ("abs bool float int isinstance len max min round str capitalize endswith find format get join lower lstrip replace "
                  + "rstrip split startswith strip title upper zfill assign astype count fillna head iloc mean sum tail")
              .split(" "));

  private record Global(String module, String name) {}

  private final int backwardJump;
  private boolean hasCode;
  private boolean isTrivial = true;

  private PythonCode(String version) {
    this.backwardJump =
        switch (version) {
          case "3.8", "3.9", "3.10" -> 113;
          case "3.11", "3.12" -> 140;
          case "3.13" -> 77;
          default -> 75;
        };
  }

  static boolean isTrivial(PythonFunction function) {
    if (function.command().size() > MAX_PICKLE_BYTES) {
      return false;
    }
    PythonCode code = new PythonCode(function.pythonVer());
    try {
      code.loads((byte[]) function.command().toArray(Scala.classTag(byte.class)));
    } catch (IOException | PickleException | ClassCastException unreadable) {
      return false;
    }
    return code.hasCode && code.isTrivial;
  }

  @Override
  protected Object dispatch(short opcode) throws IOException {
    switch (opcode) {
      case Opcodes.STACK_GLOBAL -> {
        String name = (String) stack.pop();
        Global global = new Global((String) stack.pop(), name);
        isTrivial &=
            PART_OF_ANY_PICKLE.matcher(global.module()).matches() && !name.endsWith("subimport");
        stack.add(global);
      }
      case Opcodes.REDUCE, Opcodes.NEWOBJ -> {
        Object[] arguments = (Object[]) stack.pop();
        // What a call returns is stood for by its arguments, so the type of code by its name.
        if (stack.pop() instanceof Object[] type
            && Arrays.equals(type, new Object[] {"CodeType"})) {
          readCode(arguments);
        }
        stack.add(arguments);
      }
      case Opcodes.BUILD -> stack.pop();
      case Opcodes.GLOBAL, Opcodes.INST, Opcodes.OBJ, Opcodes.NEWOBJ_EX ->
          throw new IOException("An object that is not plain");
      default -> {
        return super.dispatch(opcode);
      }
    }
    return NO_RETURN_VALUE;
  }

  /**
   * A code object is made of some counts, its instructions, its constants, the names it uses, and
   * more.
   */
  private void readCode(Object[] parts) {
    int at = (int) Arrays.stream(parts).takeWhile(Number.class::isInstance).count();
    byte[] instructions = (byte[]) parts[at];
    hasCode = true;
    isTrivial &=
        Arrays.stream((Object[]) parts[at + 2]).allMatch(BASIC_NAMES::contains)
            && IntStream.range(0, instructions.length / 2)
                .noneMatch(i -> Byte.toUnsignedInt(instructions[2 * i]) == backwardJump);
  }
}
