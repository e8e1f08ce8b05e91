package io.github.namedlock.internal.method;

import io.github.namedlock.NamedLockException;
import java.lang.reflect.Method;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.util.ClassUtils;

/** A lock that could not take effect as it is set up. It stops start-up. */
public final class InvalidLockException extends NamedLockException {
  private static final long serialVersionUID = 1;

  private final String problem;
  private final String fix;

  public InvalidLockException(String problem, String fix) {
    super(problem + " " + fix);
    this.problem = problem;
    this.fix = fix;
  }

  public InvalidLockException(Method method, String problem, String fix) {
    this("@MysqlNamedLock on " + describe(method) + " cannot work: " + problem + ".", fix);
  }

  public static String describe(Method method) {
    return ClassUtils.getQualifiedMethodName(method)
        + Stream.of(method.getParameterTypes())
            .map(Class::getSimpleName)
            .collect(Collectors.joining(", ", "(", ")"));
  }

  public String problem() {
    return problem;
  }

  public String fix() {
    return fix;
  }
}
