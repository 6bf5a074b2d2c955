package io.unskew.cost;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.SerializedLambda;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.commons.lang3.ClassUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.Handle;
import org.apache.xbean.asm9.Label;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.jspecify.annotations.Nullable;

/**
 * Tells from its bytecode that a Java or Scala function is trivial: it has no loop, and calls
 * little but the basics of the language. The function is never run for this.
 */
final class JvmCode {
  private static final int MAX_METHODS = 24;
  private static final Pattern BASIC_CALL =
      Pattern.compile(
          "java/lang/(?!Thread|Runnable|Iterable|Process|Runtime|Class|reflect|String\\.repeat).*"
              + "|java/(time|sql/(Date|Timestamp)|math/BigDecimal).*"
              + "|java/util/(Objects|Optional|Iterator|(Hash)?(Map|Set)|(Array)?List)\\..*"
              + "|scala/(Option|Some|Tuple|Predef|math/|runtime/Boxes|collection/.*(StringOps|Map)).*"
              + "|org/apache/spark/(sql/Row|broadcast/).*");
  private static final Pattern FUNCTION_TYPE =
      Pattern.compile(
          "scala.Function\\d+|org.apache.spark.(sql.api.java.UDF\\d+|api.java.function.\\w+)");

  private int methodsLeft = MAX_METHODS;
  private boolean isTrivial = true;

  private JvmCode() {}

  static boolean isTrivial(Object function) {
    JvmCode code = new JvmCode();
    try {
      code.readFunction(function);
    } catch (IOException | ReflectiveOperationException | IllegalArgumentException unreadable) {
      return false;
    }
    return code.isTrivial;
  }

  private void readFunction(Object function) throws IOException, ReflectiveOperationException {
    Class<?> type = function.getClass();
    if (!type.isSynthetic()) {
      read(
          type,
          type.getName().replace('.', '/'),
          method -> method.matches("(apply|call)\\(.*"),
          false);
      return;
    }
    SerializedLambda lambda =
        (SerializedLambda) MethodUtils.invokeMethod(function, true, "writeReplace");
    boolean wrapsFunction = false;
    for (int i = 0; i < lambda.getCapturedArgCount(); i++) {
      Object captured = lambda.getCapturedArg(i);
      if (captured != null
          && !(captured instanceof scala.collection.Iterable<?>)
          && ClassUtils.getAllInterfaces(captured.getClass()).stream()
              .anyMatch(known -> FUNCTION_TYPE.matcher(known.getName()).matches())) {
        wrapsFunction = true;
        readFunction(captured);
      }
    }
    follow(
        type,
        new Call(
            lambda.getImplClass(), lambda.getImplMethodName() + lambda.getImplMethodSignature()),
        wrapsFunction);
  }

  private record Call(String owner, String method) {}

  /**
   * Spark wraps a user's function in one of its own, whose call to it has been followed already.
   */
  private void follow(Class<?> origin, Call call, boolean wrapsFunction) throws IOException {
    if (!BASIC_CALL.matcher(call.owner() + "." + call.method()).matches()
        && !(wrapsFunction && FUNCTION_TYPE.matcher(call.owner()).matches())) {
      read(origin, call.owner(), call.method()::equals, wrapsFunction);
    }
  }

  private void read(
      Class<?> origin, String owner, Predicate<String> isWanted, boolean wrapsFunction)
      throws IOException {
    isTrivial &= methodsLeft-- > 0;
    if (!isTrivial) {
      return;
    }
    Body body = new Body();
    try (InputStream bytes = origin.getResourceAsStream("/" + owner + ".class")) {
      new ClassReader(bytes)
          .accept(
              new ClassVisitor(Opcodes.ASM9) {
                @Override
                public @Nullable MethodVisitor visitMethod(
                    int access, String name, String type, String signature, String[] exceptions) {
                  return isWanted.test(name + type) ? body : null;
                }
              },
              ClassReader.SKIP_DEBUG);
    }
    isTrivial = body.hasCode && !body.mayLoop;
    for (Call call : body.calls) {
      follow(origin, call, wrapsFunction);
    }
  }

  private static final class Body extends MethodVisitor {
    private final Set<Label> passed = new HashSet<>();
    private final Set<Call> calls = new HashSet<>();
    private boolean hasCode;
    private boolean mayLoop;

    Body() {
      super(Opcodes.ASM9);
    }

    @Override
    public void visitCode() {
      hasCode = true;
    }

    @Override
    public void visitLabel(Label label) {
      passed.add(label);
    }

    @Override
    public void visitJumpInsn(int opcode, Label target) {
      mayLoop |= passed.contains(target);
    }

    @Override
    public void visitMethodInsn(
        int opcode, String owner, String name, String type, boolean isInterface) {
      calls.add(new Call(owner, name + type));
    }

    @Override
    public void visitInvokeDynamicInsn(
        String name, String type, Handle bootstrap, Object... arguments) {
      for (Object argument : arguments) {
        if (argument instanceof Handle lambda) {
          calls.add(new Call(lambda.getOwner(), lambda.getName() + lambda.getDesc()));
        }
      }
    }
  }
}
