package io.github.namedlock.internal.validation;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.NameTemplate;
import io.github.namedlock.internal.method.Supertypes;
import io.github.namedlock.internal.validation.CallScanner.Call;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.asm.ClassReader;
import org.springframework.asm.ClassVisitor;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.Opcodes;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.asm.Type;

/**
 * Finds calls of a locked method through {@code this}, which pass the proxy by. Such a call is fine
 * only if the method that it is reached from holds the same lock. Private methods and lambdas count
 * as part of the methods that use them, and an anonymous class as part of its enclosing method.
 */
final class SelfCalls {

  /**
   * A method's calls on the bean.
   *
   * @param context the signature of the bean's method whose locks it runs under
   * @param helper whether only the class's own code can call it
   */
  private record Body(
      String name, String context, boolean helper, boolean isStatic, List<Call> calls) {}

  // Tags of constant pool entries.
  private static final int CLASS = 7;
  private static final int NAME_AND_TYPE = 12;

  private final Class<?> type;
  private final Set<String> beanTypes = new LinkedHashSet<>();
  private final Map<String, LockedMethod> locked = new HashMap<>();
  private final Map<String, Body> bodies = new LinkedHashMap<>();

  private SelfCalls(Class<?> type, Map<Method, LockedMethod> methods) {
    this.type = type;
    methods.forEach(
        (declared, method) ->
            locked.put(declared.getName() + Type.getMethodDescriptor(declared), method));
    for (Class<?> base : Supertypes.of(type)) {
      beanTypes.add(Type.getInternalName(base));
    }
  }

  static void check(Class<?> type, Map<Method, LockedMethod> methods) {
    new SelfCalls(type, methods).check();
  }

  private void check() {
    // Most beans never name a locked method in a call, and then no code needs to be followed.
    boolean mentioned = false;
    for (String name : beanTypes) {
      mentioned = mentioned || mentionsLockedMethod(name);
    }
    if (!mentioned) {
      return;
    }
    beanTypes.forEach(name -> read(name, null));
    Set<String> used = new HashSet<>();
    bodies.forEach(
        (key, body) ->
            body.calls().stream()
                .map(SelfCalls::key)
                .filter(callee -> !callee.equals(key))
                .forEach(used::add));
    bodies.forEach(
        (key, body) -> {
          if (!body.isStatic() && !(body.helper() && used.contains(key))) {
            follow(body, body, IntUnaryOperator.identity(), new HashSet<>());
          }
        });
  }

  private static String key(Call call) {
    return call.owner() + "." + call.signature();
  }

  /** {@code toRoot} maps a slot of {@code body} to the slot of {@code root} that it came from. */
  private void follow(Body root, Body body, IntUnaryOperator toRoot, Set<Call> seen) {
    for (Call local : body.calls()) {
      Call call =
          new Call(
              local.owner(),
              local.signature(),
              local.origins().stream().map(toRoot::applyAsInt).toList());
      LockedMethod callee = locked.get(call.signature());
      Body helper = bodies.get(key(call));
      if (callee != null && !holds(locked.get(root.context()), callee, call)) {
        throw new InvalidLockException(
            callee.method(),
            root.name()
                + " calls it through this, which passes the proxy by, and does not hold the same"
                + " lock",
            "Move the locked method to another bean, call it on an injected reference to this bean,"
                + " or use the NamedLocks bean.");
      }
      if (callee == null && helper != null && helper.helper() && seen.add(call)) {
        follow(root, helper, slot -> originOf(call, slot), seen);
      }
    }
  }

  private static int originOf(Call call, int slot) {
    return slot >= 0 && slot < call.origins().size()
        ? call.origins().get(slot)
        : CallScanner.UNKNOWN;
  }

  /** The same template is the same lock only if it is given the same arguments. */
  private static boolean holds(@Nullable LockedMethod caller, LockedMethod callee, Call call) {
    if (caller == null || caller.isPrefixed() != callee.isPrefixed()) {
      return false;
    }
    for (NameTemplate wanted : callee.templates()) {
      NameTemplate held =
          caller.templates().stream()
              .filter(template -> template.text().equals(wanted.text()))
              .findAny()
              .orElse(null);
      if (held == null) {
        return false;
      }
      for (Map.Entry<String, Integer> variable : wanted.variables().entrySet()) {
        if (originOf(call, slot(callee, variable.getValue()))
            != slot(caller, requireNonNull(held.variables().get(variable.getKey())))) {
          return false;
        }
      }
    }
    return true;
  }

  private static int slot(LockedMethod method, int parameter) {
    return 1
        + Stream.of(Type.getArgumentTypes(method.method()))
            .limit(parameter)
            .mapToInt(Type::getSize)
            .sum();
  }

  /**
   * Looks in the constant pools of a class and its nested classes, which list all that they call.
   */
  private boolean mentionsLockedMethod(String className) {
    ClassReader file = classFile(className);
    if (file == null) {
      return false;
    }
    String nested = className.concat("$");
    char[] buffer = new char[file.getMaxStringLength()];
    for (int item = 1; item < file.getItemCount(); item++) {
      int at = file.getItem(item);
      int tag = at == 0 ? 0 : file.readByte(at - 1);
      if (tag == NAME_AND_TYPE || tag == CLASS) {
        String name = file.readUTF8(at, buffer);
        if (tag == CLASS
            ? name.startsWith(nested) && mentionsLockedMethod(name)
            : locked.containsKey(name.concat(file.readUTF8(at + 2, buffer)))) {
          return true;
        }
      }
    }
    return false;
  }

  /** {@code outerContext} is null for the bean's own classes. */
  private void read(String className, @Nullable String outerContext) {
    ClassReader file = classFile(className);
    if (file != null) {
      file.accept(
          new Reader(className, outerContext), ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
    }
  }

  /** Null for the JDK's classes, and for a generated class, which has no file. */
  private @Nullable ClassReader classFile(String className) {
    if (className.startsWith("java/")) {
      return null;
    }
    String file = className.concat(".class");
    // The bean's own loader is asked first: by delegation, each look-up would search the JDK too.
    try (InputStream own = type.getModule().getResourceAsStream(file);
        InputStream bytes = own != null ? own : type.getResourceAsStream("/" + file)) {
      return bytes == null ? null : new ClassReader(bytes.readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private final class Reader extends ClassVisitor {
    private final String className;
    private final boolean inBean;
    private final List<String> innerClasses = new ArrayList<>();
    private String context;
    private boolean continuation;

    Reader(String className, @Nullable String outerContext) {
      super(SpringAsmInfo.ASM_VERSION);
      this.className = className;
      inBean = outerContext == null;
      context = Objects.toString(outerContext, "");
    }

    @Override
    public void visit(
        int version,
        int access,
        String name,
        @Nullable String signature,
        @Nullable String base,
        String @Nullable [] interfaces) {
      // It only resumes the suspend function that it belongs to.
      continuation = "kotlin/coroutines/jvm/internal/ContinuationImpl".equals(base);
    }

    @Override
    public void visitOuterClass(String owner, @Nullable String name, @Nullable String descriptor) {
      if (beanTypes.contains(owner) && name != null) {
        context =
            name.replace("$suspendImpl", "")
                + (name.endsWith("$suspendImpl")
                    ? String.valueOf(descriptor).replaceFirst("L[^;]+;", "")
                    : descriptor);
      }
    }

    @Override
    public void visitInnerClass(
        String name, @Nullable String outer, @Nullable String simpleName, int access) {
      boolean ours = name.startsWith(className + "$") && (outer == null || outer.equals(className));
      if (ours
          && !beanTypes.contains(name)
          && (outer == null || (access & Opcodes.ACC_STATIC) == 0)) {
        innerClasses.add(name);
      }
    }

    @Override
    public @Nullable MethodVisitor visitMethod(
        int access,
        String name,
        String descriptor,
        @Nullable String signature,
        String @Nullable [] exceptions) {
      if ((access & Opcodes.ACC_BRIDGE) != 0 || continuation) {
        return null;
      }
      boolean isStatic = (access & Opcodes.ACC_STATIC) != 0;
      boolean helper =
          inBean && (isStatic || (access & (Opcodes.ACC_PRIVATE | Opcodes.ACC_SYNTHETIC)) != 0);
      Body body =
          new Body(
              className.replace('/', '.') + "." + name,
              inBean ? name + descriptor : context,
              helper,
              isStatic,
              new ArrayList<>());
      bodies.put(className + "." + name + descriptor, body);
      return new CallScanner(body.calls(), beanTypes, inBean);
    }

    @Override
    public void visitEnd() {
      innerClasses.forEach(inner -> read(inner, context));
    }
  }
}
