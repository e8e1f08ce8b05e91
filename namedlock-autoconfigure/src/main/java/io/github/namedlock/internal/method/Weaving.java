package io.github.namedlock.internal.method;

import io.github.namedlock.MysqlNamedLock;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.stream.Stream;
import org.aspectj.weaver.loadtime.Aj;
import org.springframework.asm.Type;
import org.springframework.core.KotlinDetector;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ReflectionUtils;

/** Tells which methods have {@link LockAspect} woven in. It works without AspectJ's classes. */
public final class Weaving {

  private static final String ASPECT = "io.github.namedlock.internal.method.LockAspect";
  private static final String LOCK = "io.github.namedlock.MysqlNamedLock";

  /**
   * The annotation is on the method, or up to two annotations away. Kotlin enters a suspend
   * function anew each time that it resumes, and copies annotations to its static helpers, so both
   * are left out. {@link #canBeWoven} says the same in Java, and {@code aop.xml} repeats the first
   * part.
   */
  static final String POINTCUT =
      "execution(@("
          + LOCK
          + " || (@"
          + LOCK
          + " *) || (@(@"
          + LOCK
          + " *) *)) * *(..))"
          + " && !execution(* *(.., kotlin..Continuation))"
          + " && !execution(static * *$*(..))";

  private static final ClassValue<Boolean> COMPILED_WITH_ASPECT =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return wasCompiledWithAspect(type);
        }
      };

  private Weaving() {}

  private static boolean canBeWoven(Method method) {
    return !Modifier.isAbstract(method.getModifiers())
        && !KotlinDetector.isSuspendingFunction(method)
        && MergedAnnotations.from(method).stream(MysqlNamedLock.class)
            .anyMatch(lock -> lock.getDistance() <= 2);
  }

  static boolean isWoven(Method method) {
    Class<?> type = method.getDeclaringClass();
    return (method.isAnnotationPresent(SeenByAgent.class)
            ? Agent.hasAspect(type)
            : COMPILED_WITH_ASPECT.get(type))
        && canBeWoven(method);
  }

  /** Any around advice moves a method's code to a new method, so most class files are not read. */
  private static boolean wasCompiledWithAspect(Class<?> type) {
    if (Stream.of(ReflectionUtils.getDeclaredMethods(type))
        .noneMatch(method -> method.getName().contains("_aroundBody"))) {
      return false;
    }
    byte[] file = ClassFiles.read(type, Type.getInternalName(type));
    return file != null
        && new String(file, StandardCharsets.ISO_8859_1).contains(ASPECT.replace('.', '/'));
  }

  /** A sentence to follow another fix, or none if weaving cannot reach the method. */
  public static String asFix(Method method) {
    if (Modifier.isAbstract(method.getModifiers()) || KotlinDetector.isSuspendingFunction(method)) {
      return "";
    }
    return " Or use AspectJ weaving, which locks every call: "
        + (canBeWoven(method) ? "" : "put @MysqlNamedLock on this very method, and ")
        + "start Java with -javaagent:aspectjweaver.jar and a META-INF/aop.xml that includes "
        + method.getDeclaringClass().getPackageName()
        + "..*, or weave at compile time.";
  }

  /** Loaded only where the agent is at work. */
  private static final class Agent {

    /** An application's own {@code aop.xml} can exclude the aspect and still leave the marks. */
    static boolean hasAspect(Class<?> type) {
      return new Aj().getNamespace(type.getClassLoader()).contains(ASPECT);
    }
  }
}
