package io.github.namedlock.internal.validation;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.NameTemplate;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.asm.Type;

/**
 * Refuses a call of a locked method through {@code this}, which passes the proxy by. It is fine if
 * the caller holds the same lock, or if the method needs nothing from the proxy.
 */
final class SelfCalls {

  private SelfCalls() {}

  static void check(BeanCode code, BeanCode.UseOfThis found) {
    Use call = found.use();
    LockedMethod callee = call.isCallOnThis() ? code.lockedMethod(call.signature()) : null;
    if (callee == null) {
      return;
    }
    LockedMethod caller = code.lockedMethod(found.entry().runsUnder());
    String calls = found.entry().describe() + " calls it through this";
    String problem;
    boolean sameNames = caller != null && hasSameNames(caller, callee, call);
    if (caller != null
        && sameNames
        && !call.detached()
        && LockKind.isUpgrade(caller.options(), callee.options())) {
      throw new InvalidLockException(
          callee.method(),
          calls + " as a reader of the same lock, and a reader cannot ask to write",
          "Give the caller mode = WRITE.");
    }
    if (caller == null || !sameNames || !LockKind.covers(caller.options(), callee.options())) {
      problem = calls + " and does not hold the same lock";
    } else if (call.detached() && !caller.outlivesCall()) {
      problem = calls + " in a task that it leaves to another thread";
    } else {
      if (callee.isWoven() && caller.isReactive() != callee.isReactive()) {
        throw new InvalidLockException(
            callee.method(),
            calls
                + " under the same lock. Only one of the two is a publisher or suspend function, so"
                + " the woven lock would wait for itself",
            "Move the code that they share to a method that has no annotation.");
      }
      return;
    }
    if (Bypass.needsProxy(callee)) {
      throw Bypass.refusal(
          callee,
          problem,
          "Move the locked method to another bean, call it on an injected reference to this bean,"
              + " or use the NamedLocks bean.");
    }
  }

  /** The same template is the same lock only if it is given the same arguments. */
  private static boolean hasSameNames(LockedMethod caller, LockedMethod callee, Use call) {
    if (caller.options().prefixed() != callee.options().prefixed()) {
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
        if (call.originOf(slot(callee, variable.getValue()))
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
}
