package io.github.namedlock.internal.method;

import io.github.namedlock.OnBusy;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.springframework.core.KotlinDetector;
import org.springframework.core.MethodParameter;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;

/** When a method's work ends, judging by its return type. */
enum Returns {
  /** With the call. */
  VALUE,
  /** With the future that it returns. */
  FUTURE,
  /** With each subscription. Kotlin's suspend functions reach the advice as publishers. */
  PUBLISHER;

  private static final Map<Class<?>, Object> EMPTY =
      Map.of(
          Optional.class,
          Optional.empty(),
          OptionalInt.class,
          OptionalInt.empty(),
          OptionalLong.class,
          OptionalLong.empty(),
          OptionalDouble.class,
          OptionalDouble.empty());

  /** Types that do their work later and give no signal that this library follows. */
  private static final List<String> DEFERRED =
      List.of(
          "java.util.concurrent.Future",
          "java.util.concurrent.CompletionStage",
          "java.util.concurrent.Callable",
          "java.util.concurrent.Flow$Publisher",
          "java.util.stream.BaseStream",
          "org.reactivestreams.Publisher",
          "kotlin.sequences.Sequence",
          "kotlinx.coroutines.Job",
          "kotlinx.coroutines.flow.Flow",
          "org.springframework.web.context.request.async.DeferredResult",
          "org.springframework.web.context.request.async.WebAsyncTask",
          "org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter",
          "org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody");

  static Returns of(Method method, ResolvableType returned, boolean async, OnBusy onBusy) {
    Class<?> type = returned.toClass();
    ReactiveAdapter adapter = adapter(type);
    Returns kind;
    boolean canBeEmpty = true;
    if (KotlinDetector.isSuspendingFunction(method)) {
      if (!ClassUtils.isPresent(
          "kotlinx.coroutines.reactor.MonoKt", Returns.class.getClassLoader())) {
        throw new InvalidLockException(
            method,
            "Spring cannot advise a suspend function without kotlinx-coroutines-reactor",
            "Add that dependency.");
      }
      MethodParameter result = new MethodParameter(method, -1);
      kind = PUBLISHER;
      canBeEmpty = result.getParameterType() == void.class || result.isOptional() || isFlow(method);
    } else if (type == CompletableFuture.class
        || type == CompletionStage.class
        || (type == Future.class && async)) {
      kind = FUTURE;
    } else if (adapter != null
        && adapter.getDescriptor().isDeferred()
        && adapter.getReactiveType() == type) {
      kind = PUBLISHER;
      canBeEmpty = adapter.supportsEmpty();
    } else {
      boolean entity = type.getName().equals("org.springframework.http.ResponseEntity");
      if (isDeferred(type) || (entity && isDeferred(returned.getGeneric().toClass()))) {
        throw new InvalidLockException(
            method,
            "the work of a " + returned + " can outlive the call, and would then run unlocked",
            "Finish the work in the method, or return a CompletableFuture, CompletionStage, Mono or"
                + " Flux.");
      }
      kind = VALUE;
      canBeEmpty = type == void.class || type == Void.class || EMPTY.containsKey(type);
    }
    if (onBusy == OnBusy.SKIP && !canBeEmpty) {
      throw new InvalidLockException(
          method,
          "onBusy = SKIP has nothing to return for its result type",
          "Return void or an Optional, or use onBusy = THROW.");
    }
    return kind;
  }

  static @Nullable ReactiveAdapter adapter(Class<?> type) {
    // The registry is slow to load, and most methods return something plain.
    boolean plain =
        type.isPrimitive()
            || type.getName().startsWith("java.lang.")
            || type.getPackageName().equals("java.util");
    return plain
            || !ClassUtils.isPresent("reactor.core.publisher.Flux", Returns.class.getClassLoader())
        ? null
        : ReactiveAdapterRegistry.getSharedInstance().getAdapter(type);
  }

  /** Whether a suspend function returns a Kotlin {@code Flow}. */
  static boolean isFlow(Method method) {
    return new MethodParameter(method, -1)
        .getParameterType()
        .getName()
        .equals("kotlinx.coroutines.flow.Flow");
  }

  private static boolean isDeferred(Class<?> type) {
    for (Class<?> base : Supertypes.of(type)) {
      if (DEFERRED.contains(base.getName())) {
        return true;
      }
    }
    return adapter(type) != null;
  }

  /** What a skipped call of a {@link #VALUE} method returns. */
  static @Nullable Object empty(Class<?> type) {
    return type.isPrimitive() && type != void.class
        ? Array.get(Array.newInstance(type, 1), 0)
        : EMPTY.get(type);
  }
}
