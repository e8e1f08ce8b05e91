package io.github.namedlock.internal.method;

import io.github.namedlock.JobOptions;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.OnBusy;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.tx.MethodTransaction;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.env.Environment;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;

/** An annotated method of one class, with its annotation parsed and checked. */
public final class LockedMethod {
  final Method method;
  final Class<?> returnType;
  final LockOptions options;
  final OnBusy onBusy;
  final Returns returns;
  final @Nullable ReactiveAdapter adapter;

  /** What its {@code @Transactional} does in a call through the proxy. */
  final MethodTransaction transaction;

  /** The same for any other call, which has a transaction only if that is woven in too. */
  final MethodTransaction wovenTransaction;

  /** Whether the proxy must not lock it, so that the aspect does. */
  final boolean leftToAspect;

  private final boolean woven;
  private final boolean needsTransactionProxy;

  private final List<NameTemplate> templates;

  private final boolean async;

  /** Null unless it is a job. */
  final @Nullable JobOptions jobOptions;

  LockedMethod(
      Method method,
      Class<?> type,
      MysqlNamedLock lock,
      BeanFactory beans,
      Environment environment,
      NameExpressions expressions) {
    this.method = method;
    Attributes attributes = new Attributes(method, environment);
    if (lock.value().length == 0) {
      throw new InvalidLockException(method, "it names no lock", "Give the lock a name.");
    }
    templates =
        Stream.of(lock.value())
            .map(text -> expressions.parse(method, type, attributes.text(text)))
            .toList();
    int permits =
        attributes.count("permits", lock.permits(), "from 1 to " + LockOptions.MAX_PERMITS);
    options =
        attributes
            .checked(
                "permits", () -> LockOptions.defaults().withMode(lock.mode()).withPermits(permits))
            .withTimeout(attributes.duration("timeout", lock.timeout()))
            .withPrefixed(lock.prefixed())
            .withHoldAtLeast(attributes.span("holdAtLeast", lock.holdAtLeast()))
            .withInterruptAfter(attributes.span("interruptAfter", lock.interruptAfter()))
            .withInterruptOnLoss(lock.interruptOnLoss())
            .withAllowStaleReads(lock.allowStaleReads())
            .withLabel(templates.get(0).text());
    onBusy = lock.onBusy();
    async =
        AnnotatedElementUtils.hasAnnotation(method, Async.class)
            || AnnotatedElementUtils.hasAnnotation(type, Async.class);
    ResolvableType returned = ResolvableType.forMethodReturnType(method, type);
    returnType = returned.toClass();
    returns = Returns.of(method, returned, async, onBusy);
    adapter = returns == Returns.PUBLISHER ? Returns.adapter(returnType) : null;
    transaction = MethodTransaction.of(method, type, beans);
    woven = Weaving.isWoven(method);
    AdviceModes advice = new AdviceModes(beans);
    wovenTransaction = advice.weavesTransaction(method) ? transaction : MethodTransaction.NONE;
    needsTransactionProxy =
        transaction != MethodTransaction.NONE && advice.proxiesTransaction(method);
    boolean asyncBehindProxy = async && advice.weavesAsync();
    if (asyncBehindProxy && !woven) {
      throw new InvalidLockException(
          method,
          "@Async in ASPECTJ mode moves its work to another thread after the proxy has locked it",
          "Use @EnableAsync in its default mode." + Weaving.asFix(method));
    }
    // A final class needs no proxy, and could have none, unless that is for a transaction.
    boolean overridable = !Modifier.isFinal(type.getModifiers()) && barringModifiers(method) == 0;
    leftToAspect = woven && (asyncBehindProxy || !(overridable || needsTransactionProxy));
    boolean job = lock.oncePerRun() && MergedAnnotations.from(method).isPresent(Scheduled.class);
    jobOptions = job ? JobSettings.options(attributes, options) : null;
    checkJob(asyncBehindProxy);
  }

  private void checkJob(boolean asyncBehindProxy) {
    if (!isJob()) {
      JobSettings.refuseAnnotation(method);
    } else if (asyncBehindProxy) {
      throw new InvalidLockException(
          method,
          "@Async in ASPECTJ mode would hide from the lock which run is due, so every node would do"
              + " each run",
          "Use @EnableAsync in its default mode, or remove @Async.");
    } else if (isSplit() && outlivesCall()) {
      throw new InvalidLockException(
          method,
          "a job with partitions does one part after another, so it cannot return a future or"
              + " publisher",
          "Return void, and finish each part in the method. It may be @Async.");
    }
  }

  /** What a call returns that did not run. For a publisher that is null. */
  @Nullable Object skipped() {
    return returns == Returns.FUTURE
        ? CompletableFuture.completedFuture(null)
        : Returns.empty(returnType);
  }

  /** Those of its modifiers that keep a subclass, and so a proxy, from overriding a method. */
  public static int barringModifiers(Method method) {
    return method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL);
  }

  public Method method() {
    return method;
  }

  public List<NameTemplate> templates() {
    return templates;
  }

  /** Whether its work is a publisher's, or a Kotlin suspend function's. */
  public boolean isReactive() {
    return returns == Returns.PUBLISHER;
  }

  /** Whether its lock is held beyond the call, until its future or publisher has completed. */
  public boolean outlivesCall() {
    return returns != Returns.VALUE;
  }

  /** Whether the aspect is woven in, which locks it however it is called. */
  public boolean isWoven() {
    return woven;
  }

  /** Whether it is {@code @Transactional}, and a call that passes the proxy by is not. */
  public boolean needsTransactionProxy() {
    return needsTransactionProxy;
  }

  public LockOptions options() {
    return options;
  }

  /** Whether it has a schedule whose runs are each to happen once. */
  public boolean isJob() {
    return jobOptions != null;
  }

  /** Whether it is a job with partitions. */
  public boolean isSplit() {
    return jobOptions != null && jobOptions.partitions() > 1;
  }

  /** Whether a call reaches the advice on another thread, after the caller has returned. */
  public boolean isAsync() {
    return async;
  }

  public List<LockRequest.Name> names(@Nullable Object target, @Nullable Object[] arguments) {
    List<LockRequest.Name> names = new ArrayList<>(templates.size());
    for (NameTemplate template : templates) {
      template.evaluate(target, arguments, names);
    }
    return names;
  }
}
