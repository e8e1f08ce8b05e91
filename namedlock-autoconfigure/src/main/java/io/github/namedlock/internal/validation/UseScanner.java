package io.github.namedlock.internal.validation;

import static io.github.namedlock.internal.validation.Use.THIS;
import static io.github.namedlock.internal.validation.Use.UNKNOWN;

import io.github.namedlock.internal.validation.Use.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.asm.Handle;
import org.springframework.asm.Label;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.Opcodes;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.asm.Type;

/**
 * Collects the {@link Use}s in one method. It follows the operand stack and records, for each slot,
 * which of the method's own local slots it started in. So {@code this.run()} is told from {@code
 * self.run()} on an injected proxy of the same type.
 */
final class UseScanner extends MethodVisitor {

  /** A local that a Kotlin coroutine reloads on resuming. It is what it was before. */
  private static final int RESTORED = -2;

  /** An array that has just been made, as for varargs. It takes on the origin {@code THIS}. */
  private static final int NEW_ARRAY = -3;

  /** This less n is the lambda or object that use n made, or the future of running that. */
  private static final int TASK = -4;

  private static final Pattern SAVED_LOCAL = Pattern.compile("[A-Z]\\$\\d+");

  /** The classes that run a task on another thread, or wait for one. */
  private static final Pattern THREADING =
      Pattern.compile(
          "java/lang/Thread.*|java/util/concurrent/.*|org/springframework/(core/task|scheduling)/.*");

  private static final Pattern STARTS_TASK = Pattern.compile("<init>|execute|start.*|schedule.*");
  private static final Pattern WAITS = Pattern.compile("join|await.*|close|acquire.*");

  /** Where a method stands, which decides where it finds the bean. */
  enum Place {
    /** In its first slot. */
    BEAN,
    /** In its enclosing instance. */
    INNER_CLASS,
    /** Also in the receiver of a Kotlin lambda or function reference. */
    INNER_CLASS_GIVEN_THIS
  }

  /** What a jump brings to its target. */
  private record Frame(List<Integer> stack, Set<Integer> localsWithThis) {}

  // Slots popped and pushed by the opcodes from I2L to DCMPG.
  private static final String CONVERSION_POPS = "11122211122211142244";
  private static final String CONVERSION_PUSHES = "21211212212111111111";

  private final List<Use> uses;
  private final Set<String> beanTypes;
  private final Set<String> returningThis;
  private final Place place;
  private final Set<Integer> leftTasks = new HashSet<>();
  private boolean waits;
  private final Map<Integer, Integer> stored = new HashMap<>();
  private final Map<Label, Frame> jumps = new HashMap<>();
  private List<Integer> stack = new ArrayList<>();
  private boolean reachable = true;

  /** {@code returningThis} has the signatures of the bean's methods that do. */
  UseScanner(List<Use> uses, Set<String> beanTypes, Set<String> returningThis, Place place) {
    super(SpringAsmInfo.ASM_VERSION);
    this.uses = uses;
    this.beanTypes = beanTypes;
    this.returningThis = returningThis;
    this.place = place;
  }

  /** Notes a use that is given {@code this} or a parameter, and returns the origin of its task. */
  private int add(Kind kind, String owner, String name, String descriptor, List<Integer> origins) {
    for (int origin : origins) {
      if (origin >= THIS) {
        uses.add(new Use(kind, owner, name, descriptor, origins, false));
        return TASK - (uses.size() - 1);
      }
    }
    return UNKNOWN;
  }

  private void leave(int origin) {
    if (origin <= TASK) {
      leftTasks.add(TASK - origin);
    }
  }

  /** A method that waits for anything is taken to wait for its tasks. */
  @Override
  public void visitEnd() {
    if (!waits) {
      leftTasks.forEach(task -> uses.set(task, uses.get(task).asDetached()));
    }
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
    } else if (opcode == Opcodes.AASTORE) {
      storeInArray(pop(3));
    } else if (opcode == Opcodes.ARETURN) {
      add(Kind.RETURN, "", "", "Ljava/lang/Object;", pop(1));
      reachable = false;
    } else if (opcode == Opcodes.POP) {
      // Nobody waits for a task whose future is thrown away.
      leave(pop(1).get(0));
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

  private void storeInArray(List<Integer> arrayIndexValue) {
    int array = arrayIndexValue.get(0);
    int value = arrayIndexValue.get(2);
    if ((array != NEW_ARRAY && array != THIS) || stack.isEmpty()) {
      add(Kind.STORE, "", "an array", "Ljava/lang/Object;", List.of(value));
    } else if (value == THIS) {
      stack.set(stack.size() - 1, THIS);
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
      stack.addAll(
          Collections.nCopies(
              size, stored.getOrDefault(slot, place == Place.BEAN ? slot : UNKNOWN)));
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
    if (opcode == Opcodes.ANEWARRAY) {
      pop(1);
      stack.add(NEW_ARRAY);
    } else if (opcode != Opcodes.CHECKCAST) {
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
    boolean writes = opcode == Opcodes.PUTFIELD || opcode == Opcodes.PUTSTATIC;
    boolean savedLocal = SAVED_LOCAL.matcher(name).matches();
    List<Integer> value = pop(writes ? type.getSize() : 0);
    if (opcode == Opcodes.GETFIELD || opcode == Opcodes.PUTFIELD) {
      add(Kind.FIELD_ACCESS, owner, name, descriptor, pop(1));
    }
    if (writes) {
      add(Kind.STORE, owner, name, descriptor, savedLocal ? List.of() : value);
    } else if (holdsBean(name, type)) {
      stack.add(THIS);
    } else {
      stack.addAll(Collections.nCopies(type.getSize(), savedLocal ? RESTORED : UNKNOWN));
    }
  }

  private boolean holdsBean(String field, Type type) {
    boolean beanTyped = beanTypes.contains(type.getInternalName());
    return (place != Place.BEAN && beanTyped && field.startsWith("this$"))
        || (place == Place.INNER_CLASS_GIVEN_THIS
            && (field.equals("receiver") || (beanTyped && field.startsWith("$this"))));
  }

  @Override
  public void visitMethodInsn(
      int opcode, String owner, String name, String descriptor, boolean isInterface) {
    boolean isStatic = opcode == Opcodes.INVOKESTATIC;
    int sizes = Type.getArgumentsAndReturnSizes(descriptor);
    List<Integer> origins = pop((sizes >> 2) - (isStatic ? 1 : 0));
    int made =
        add(isStatic ? Kind.STATIC_CALL : Kind.INSTANCE_CALL, owner, name, descriptor, origins);
    boolean threading = THREADING.matcher(owner).matches();
    int task =
        threading
            ? origins.stream().filter(origin -> origin <= TASK).findFirst().orElse(UNKNOWN)
            : UNKNOWN;
    waits |=
        threading
            && (WAITS.matcher(name).matches() || (name.equals("get") && owner.contains("Future")));
    if (task != UNKNOWN
        && descriptor.contains("Ljava/lang/Runnable;")
        && STARTS_TASK.matcher(name).matches()) {
      leave(task);
    }
    if (name.equals("<init>") && origins.get(0) == UNKNOWN && !stack.isEmpty()) {
      stack.set(stack.size() - 1, made);
    } else if (!isStatic
        && beanTypes.contains(owner)
        && returningThis.contains(name + descriptor)) {
      stack.add(origins.get(0));
    } else {
      stack.addAll(Collections.nCopies(sizes & 3, descriptor.endsWith("Future;") ? task : UNKNOWN));
    }
  }

  @Override
  public void visitInvokeDynamicInsn(
      String name, String descriptor, Handle bootstrap, Object... arguments) {
    int sizes = Type.getArgumentsAndReturnSizes(descriptor);
    List<Integer> captured = pop((sizes >> 2) - 1);
    if (bootstrap.getOwner().equals("java/lang/invoke/LambdaMetafactory")
        && arguments[1] instanceof Handle body) {
      Kind kind =
          body.getTag() == Opcodes.H_INVOKESTATIC || body.getTag() == Opcodes.H_NEWINVOKESPECIAL
              ? Kind.STATIC_CALL
              : Kind.INSTANCE_CALL;
      stack.add(add(kind, body.getOwner(), body.getName(), body.getDesc(), captured));
    } else {
      replace(0, sizes & 3);
    }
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
    // Only an exception leads to a label that no jump has.
    Frame frame = jumps.getOrDefault(label, new Frame(List.of(UNKNOWN), Set.of()));
    stack = new ArrayList<>(frame.stack());
    frame.localsWithThis().forEach(slot -> stored.put(slot, THIS));
    reachable = true;
  }

  /** Where paths meet, a slot that is {@code this} on any of them counts as {@code this}. */
  private void jumpTo(Label label) {
    Frame frame =
        jumps.computeIfAbsent(label, key -> new Frame(new ArrayList<>(stack), new HashSet<>()));
    stored.forEach(
        (slot, origin) -> {
          if (origin == THIS) {
            frame.localsWithThis().add(slot);
          }
        });
    List<Integer> merged = frame.stack();
    for (int i = 0; i < Math.min(merged.size(), stack.size()); i++) {
      if (!merged.get(i).equals(stack.get(i))) {
        merged.set(i, merged.get(i) == THIS || stack.get(i) == THIS ? THIS : UNKNOWN);
      }
    }
  }
}
