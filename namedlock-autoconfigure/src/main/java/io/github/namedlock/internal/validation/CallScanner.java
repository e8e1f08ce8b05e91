package io.github.namedlock.internal.validation;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.asm.Handle;
import org.springframework.asm.Label;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.Opcodes;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.asm.Type;

/**
 * Collects the calls in one method whose receiver or first argument is {@code this}. It follows the
 * operand stack and records, for each slot, which of the method's own local slots it started in. So
 * {@code this.run()} is told from {@code self.run()} on an injected proxy of the same type.
 */
final class CallScanner extends MethodVisitor {
  /** The origin of {@code this}, or of a static method's first parameter. */
  static final int THIS = 0;

  static final int UNKNOWN = -1;

  /** A local that a Kotlin coroutine reloads on resuming. It is what it was before. */
  private static final int RESTORED = -2;

  /**
   * A call, or the creation of a lambda. {@code origins} has a slot's origin for each it passes.
   */
  record Call(String owner, String signature, List<Integer> origins) {}

  // Slots popped and pushed by the opcodes from I2L to DCMPG.
  private static final String CONVERSION_POPS = "11122211122211142244";
  private static final String CONVERSION_PUSHES = "21211212212111111111";

  private final List<Call> calls;
  private final Set<String> beanTypes;
  private final boolean inBean;
  private final Map<Integer, Integer> stored = new HashMap<>();
  private final Map<Label, List<Integer>> jumps = new HashMap<>();
  private List<Integer> stack = new ArrayList<>();
  private boolean reachable = true;

  /** In an inner class, which is not {@code inBean}, the bean is the enclosing instance. */
  CallScanner(List<Call> calls, Set<String> beanTypes, boolean inBean) {
    super(SpringAsmInfo.ASM_VERSION);
    this.calls = calls;
    this.beanTypes = beanTypes;
    this.inBean = inBean;
  }

  private List<Integer> pop(int slots) {
    List<Integer> popped = new ArrayList<>();
    while (popped.size() < slots) {
      popped.add(0, stack.isEmpty() ? UNKNOWN : stack.remove(stack.size() - 1));
    }
    return popped;
  }

  private void replace(int popped, int pushed) {
    pop(popped);
    stack.addAll(Collections.nCopies(pushed, UNKNOWN));
  }

  @Override
  public void visitInsn(int opcode) {
    // Typed opcodes come in the order int, long, float, double, of which every second is wide.
    if (opcode >= Opcodes.ACONST_NULL && opcode <= Opcodes.DCONST_1) {
      replace(
          0,
          opcode == Opcodes.LCONST_0 || opcode == Opcodes.LCONST_1 || opcode >= Opcodes.DCONST_0
              ? 2
              : 1);
    } else if (opcode >= Opcodes.IALOAD && opcode <= Opcodes.SALOAD) {
      replace(2, opcode == Opcodes.LALOAD || opcode == Opcodes.DALOAD ? 2 : 1);
    } else if (opcode >= Opcodes.IASTORE && opcode <= Opcodes.SASTORE) {
      pop(opcode == Opcodes.LASTORE || opcode == Opcodes.DASTORE ? 4 : 3);
    } else if (opcode >= Opcodes.DUP && opcode <= Opcodes.DUP2_X2) {
      List<Integer> top = pop(1 + (opcode - Opcodes.DUP) / 3);
      List<Integer> below = pop((opcode - Opcodes.DUP) % 3);
      Stream.of(top, below, top).forEach(stack::addAll);
    } else if (opcode == Opcodes.SWAP) {
      List<Integer> two = pop(2);
      stack.addAll(List.of(two.get(1), two.get(0)));
    } else if (opcode >= Opcodes.IADD && opcode <= Opcodes.LXOR) {
      int size = 1 + opcode % 2;
      boolean negation = opcode >= Opcodes.INEG && opcode <= Opcodes.DNEG;
      boolean shift = opcode >= Opcodes.ISHL && opcode <= Opcodes.LUSHR;
      replace(size + (negation ? 0 : shift ? 1 : size), size);
    } else if (opcode >= Opcodes.I2L && opcode <= Opcodes.DCMPG) {
      replace(
          CONVERSION_POPS.charAt(opcode - Opcodes.I2L) - '0',
          CONVERSION_PUSHES.charAt(opcode - Opcodes.I2L) - '0');
    } else if (opcode == Opcodes.ARRAYLENGTH) {
      replace(1, 1);
    } else if (opcode == Opcodes.ATHROW
        || (opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN)) {
      reachable = false;
    } else if (opcode != Opcodes.NOP) {
      pop(opcode == Opcodes.POP2 ? 2 : 1);
    }
  }

  @Override
  public void visitIntInsn(int opcode, int operand) {
    replace(opcode == Opcodes.NEWARRAY ? 1 : 0, 1);
  }

  @Override
  public void visitVarInsn(int opcode, int slot) {
    int size =
        opcode == Opcodes.LLOAD
                || opcode == Opcodes.DLOAD
                || opcode == Opcodes.LSTORE
                || opcode == Opcodes.DSTORE
            ? 2
            : 1;
    if (opcode <= Opcodes.ALOAD) {
      stack.addAll(Collections.nCopies(size, stored.getOrDefault(slot, inBean ? slot : UNKNOWN)));
    } else {
      int origin = pop(size).get(0);
      if (origin != RESTORED) {
        stored.put(slot, origin);
      }
    }
  }

  @Override
  public void visitIincInsn(int slot, int increment) {
    stored.put(slot, UNKNOWN);
  }

  @Override
  public void visitTypeInsn(int opcode, String type) {
    if (opcode != Opcodes.CHECKCAST) {
      replace(opcode == Opcodes.NEW ? 0 : 1, 1);
    }
  }

  @Override
  public void visitMultiANewArrayInsn(String descriptor, int dimensions) {
    replace(dimensions, 1);
  }

  @Override
  public void visitLdcInsn(Object value) {
    replace(0, value instanceof Long || value instanceof Double ? 2 : 1);
  }

  @Override
  public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
    Type type = Type.getType(descriptor);
    pop(opcode == Opcodes.GETFIELD || opcode == Opcodes.PUTFIELD ? 1 : 0);
    if (opcode == Opcodes.PUTFIELD || opcode == Opcodes.PUTSTATIC) {
      pop(type.getSize());
    } else if (!inBean && name.startsWith("this$") && beanTypes.contains(type.getInternalName())) {
      stack.add(THIS);
    } else if (name.matches("[A-Z]\\$\\d+")) {
      stack.addAll(Collections.nCopies(type.getSize(), RESTORED));
    } else {
      replace(0, type.getSize());
    }
  }

  @Override
  public void visitMethodInsn(
      int opcode, String owner, String name, String descriptor, boolean isInterface) {
    call(owner, name + descriptor, descriptor, opcode != Opcodes.INVOKESTATIC);
  }

  @Override
  public void visitInvokeDynamicInsn(
      String name, String descriptor, Handle bootstrap, Object... arguments) {
    if (bootstrap.getOwner().equals("java/lang/invoke/LambdaMetafactory")
        && arguments[1] instanceof Handle body) {
      call(body.getOwner(), body.getName() + body.getDesc(), descriptor, false);
    } else {
      call("", "", descriptor, false);
    }
  }

  private void call(String owner, String signature, String descriptor, boolean hasReceiver) {
    int sizes = Type.getArgumentsAndReturnSizes(descriptor);
    List<Integer> origins = pop((sizes >> 2) - (hasReceiver ? 0 : 1));
    if (!origins.isEmpty() && origins.get(0) == THIS && beanTypes.contains(owner)) {
      calls.add(new Call(owner, signature, origins));
    }
    replace(0, sizes & 3);
  }

  @Override
  public void visitJumpInsn(int opcode, Label label) {
    pop(
        opcode == Opcodes.GOTO
            ? 0
            : opcode >= Opcodes.IF_ICMPEQ && opcode <= Opcodes.IF_ACMPNE ? 2 : 1);
    jumpTo(label);
    reachable = opcode != Opcodes.GOTO;
  }

  @Override
  public void visitTableSwitchInsn(int min, int max, Label otherwise, Label... cases) {
    visitLookupSwitchInsn(otherwise, new int[0], cases);
  }

  @Override
  public void visitLookupSwitchInsn(Label otherwise, int[] keys, Label[] cases) {
    pop(1);
    jumpTo(otherwise);
    Stream.of(cases).forEach(this::jumpTo);
    reachable = false;
  }

  @Override
  public void visitLabel(Label label) {
    if (reachable) {
      jumpTo(label);
    }
    stack = new ArrayList<>(jumps.getOrDefault(label, List.of(UNKNOWN)));
    reachable = true;
  }

  /** Where paths meet, a slot that is {@code this} on any of them counts as {@code this}. */
  private void jumpTo(Label label) {
    List<Integer> merged = jumps.computeIfAbsent(label, key -> new ArrayList<>(stack));
    for (int i = 0; i < Math.min(merged.size(), stack.size()); i++) {
      if (!merged.get(i).equals(stack.get(i))) {
        merged.set(i, merged.get(i) == THIS || stack.get(i) == THIS ? THIS : UNKNOWN);
      }
    }
  }
}
