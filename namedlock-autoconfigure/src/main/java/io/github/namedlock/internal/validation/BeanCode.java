package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.ClassFiles;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.Supertypes;
import io.github.namedlock.internal.validation.UseScanner.Place;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.asm.ClassReader;
import org.springframework.asm.ClassVisitor;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.Opcodes;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.asm.Type;
import org.springframework.util.ReflectionUtils;

/**
 * The code of a bean's class and supertypes, read from their class files, and what it does with
 * {@code this}. Private and static methods and lambdas count as part of the methods that use them,
 * and an anonymous class as part of its enclosing method. The JDK's classes are not read.
 */
final class BeanCode {

  /**
   * One method's code.
   *
   * @param type the bean's class or supertype that it is written in
   * @param owner that, or a class inside it
   * @param runsUnder the signature of the bean's method whose locks it runs under
   */
  record Body(
      Class<?> type,
      String owner,
      String name,
      int access,
      boolean isInInnerClass,
      String runsUnder,
      List<Use> uses) {

    String describe() {
      return owner.replace('/', '.') + "." + name;
    }
  }

  /** A use of {@code this}, which stands in {@code body} and is reached from {@code entry}. */
  record UseOfThis(Body entry, Body body, Use use) {}

  /** Where AspectJ's compiler has moved a method's code, with the bean as its first parameter. */
  private static final Pattern MOVED_BY_WEAVER =
      Pattern.compile("(.+)_aroundBody\\d+\\(L[^;]+;(.*?)(?:Lorg/aspectj/lang/JoinPoint;)?(\\).+)");

  /** Where Kotlin has put the code of an interface's methods, with the bean as first parameter. */
  private static final String KOTLIN_DEFAULTS = "$DefaultImpls";

  private final Set<String> callbacks = new HashSet<>();
  private final Map<String, Class<?>> types = new LinkedHashMap<>();
  private final Map<String, LockedMethod> locked = new HashMap<>();
  private final Map<String, Body> bodies = new LinkedHashMap<>();
  private final Set<String> innerClasses = new HashSet<>();
  private final Set<String> returningThis = new HashSet<>();

  BeanCode(Class<?> type, Map<Method, LockedMethod> methods) {
    methods.forEach((declared, method) -> locked.put(signature(declared), method));
    Supertypes.of(type).forEach(base -> types.put(Type.getInternalName(base), base));
    for (Class<?> base : types.values()) {
      for (Method method : ReflectionUtils.getDeclaredMethods(base)) {
        if (Modifier.isPrivate(method.getModifiers())
            && method.getDeclaredAnnotations().length > 0
            && Callbacks.kindOf(method, base) != null) {
          callbacks.add(Type.getInternalName(base) + "." + signature(method));
        }
      }
    }
    do {
      bodies.clear();
      innerClasses.clear();
      types.forEach((name, base) -> read(base, name, Place.BEAN, ""));
    } while (findMoreReturningThis());
  }

  static String signature(Method method) {
    return method.getName() + Type.getMethodDescriptor(method);
  }

  private boolean findMoreReturningThis() {
    boolean found = false;
    for (Body body : bodies.values()) {
      if (!body.isInInnerClass() && !Modifier.isStatic(body.access())) {
        for (Use use : body.uses()) {
          found |=
              use.kind() == Use.Kind.RETURN
                  && use.originOf(0) == Use.THIS
                  && returningThis.add(body.runsUnder());
        }
      }
    }
    return found;
  }

  /** The bean's class or supertype of this name, if it is one. */
  @Nullable Class<?> beanType(String name) {
    return types.get(name);
  }

  /** Whether this is an inner class whose code has been read. */
  boolean isInnerClass(String name) {
    return innerClasses.contains(name);
  }

  @Nullable LockedMethod lockedMethod(String signature) {
    return locked.get(signature);
  }

  /** From every method that other code can call. */
  List<UseOfThis> usesOfThis() {
    Set<String> called = new HashSet<>();
    Set<String> detachedClasses = new HashSet<>();
    bodies.forEach(
        (key, body) -> {
          for (Use use : body.uses()) {
            if (use.isCallOnThis() && !key(use).equals(key)) {
              called.add(key(use));
            } else if (use.detached() && use.name().equals("<init>")) {
              detachedClasses.add(use.owner());
            }
          }
        });
    called.removeAll(callbacks);
    List<UseOfThis> found = new ArrayList<>();
    bodies.forEach(
        (key, body) -> {
          if (!Modifier.isStatic(body.access()) && !(isHelper(body) && called.contains(key))) {
            boolean detached = detachedClasses.contains(body.owner());
            follow(
                body,
                body,
                detached ? Use::asDetached : UnaryOperator.identity(),
                new HashSet<>(),
                found);
          }
        });
    return found;
  }

  /** From one method. */
  List<UseOfThis> usesOfThis(Method method) {
    List<UseOfThis> found = new ArrayList<>();
    Body body =
        bodies.get(Type.getInternalName(method.getDeclaringClass()) + "." + signature(method));
    if (body != null) {
      follow(body, body, UnaryOperator.identity(), new HashSet<>(), found);
    }
    return found;
  }

  private static String key(Use call) {
    return call.owner() + "." + call.signature();
  }

  /** A private method with a lock of its own, which takes weaving, stands for itself. */
  private boolean isHelper(Body body) {
    return !body.isInInnerClass()
        && (Modifier.isStatic(body.access())
            || ((body.access() & (Opcodes.ACC_PRIVATE | Opcodes.ACC_SYNTHETIC)) != 0
                && !locked.containsKey(body.runsUnder())));
  }

  private void follow(
      Body entry,
      Body body,
      UnaryOperator<Use> seenFromEntry,
      Set<Use> followed,
      List<UseOfThis> found) {
    for (Use local : body.uses()) {
      Use use = seenFromEntry.apply(local);
      if (use.origins().contains(Use.THIS)) {
        Body callee = use.isCall() ? bodies.get(key(use)) : null;
        if (callee == null || !isHelper(callee)) {
          found.add(new UseOfThis(entry, body, use));
        } else if (followed.add(use)) {
          follow(entry, callee, inner -> inner.through(use), followed, found);
        }
      }
    }
  }

  /** {@code runsUnder} is that of the class that this one is inside, if any. */
  private void read(Class<?> type, String className, Place place, String runsUnder) {
    byte[] file = className.startsWith("java/") ? null : ClassFiles.read(type, className);
    if (file != null) {
      new ClassReader(file)
          .accept(
              new Reader(type, className, place, runsUnder),
              ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
    }
  }

  private final class Reader extends ClassVisitor {
    private final Class<?> type;
    private final String className;
    private final Place place;
    private final Set<String> nested = new LinkedHashSet<>();
    private final List<Body> own = new ArrayList<>();
    private String runsUnder;
    private boolean continuation;

    Reader(Class<?> type, String className, Place place, String runsUnder) {
      super(SpringAsmInfo.ASM_VERSION);
      this.type = type;
      this.className = className;
      this.place = place;
      this.runsUnder = runsUnder;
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
      if (types.containsKey(owner) && name != null) {
        runsUnder =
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
      if (ours && name.endsWith(KOTLIN_DEFAULTS)) {
        read(type, name, Place.BEAN, "");
      } else if (ours
          && !types.containsKey(name)
          && (outer == null || !Modifier.isStatic(access))) {
        nested.add(name);
      }
    }

    @Override
    public @Nullable MethodVisitor visitMethod(
        int access,
        String name,
        String descriptor,
        @Nullable String signature,
        String @Nullable [] exceptions) {
      if (continuation) {
        return null;
      }
      Body body = movedFrom(name, descriptor);
      if (body == null) {
        boolean inner = place != Place.BEAN;
        body =
            new Body(
                type,
                className,
                name,
                access,
                inner,
                inner ? runsUnder : name + descriptor,
                new ArrayList<>());
        own.add(body);
        bodies.put(className + "." + name + descriptor, body);
      }
      // The compiler has copied an aspect's code here. All that it does with the bean is to
      // proceed.
      return name.endsWith("$advice")
          ? null
          : new UseScanner(body.uses(), types.keySet(), returningThis, place);
    }

    private @Nullable Body movedFrom(String name, String descriptor) {
      Matcher moved = MOVED_BY_WEAVER.matcher(name + descriptor);
      return name.contains("_aroundBody") && moved.matches()
          ? bodies.get(className + "." + moved.group(1) + "(" + moved.group(2) + moved.group(3))
          : null;
    }

    @Override
    public void visitEnd() {
      Set<String> givenThis = new HashSet<>();
      for (Body body : own) {
        if ((body.access() & Opcodes.ACC_BRIDGE) != 0) {
          // A bridge is the method that it leads to, and no caller of that.
          body.uses().removeIf(use -> !use.owner().endsWith(KOTLIN_DEFAULTS));
        }
        body.uses().stream()
            .filter(use -> use.name().equals("<init>") && use.origins().lastIndexOf(Use.THIS) > 0)
            .forEach(use -> givenThis.add(use.owner()));
      }
      // Kotlin does not list the classes that it copies in with an inline function.
      givenThis.stream().filter(name -> name.contains("$$inlined$")).forEach(nested::add);
      for (String inner : nested) {
        if (innerClasses.add(inner)) {
          read(
              type,
              inner,
              givenThis.contains(inner) ? Place.INNER_CLASS_GIVEN_THIS : Place.INNER_CLASS,
              runsUnder);
        }
      }
    }
  }
}
