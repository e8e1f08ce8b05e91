package io.github.namedlock;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's method under a MySQL named lock ({@code GET_LOCK}), so that one thread of one node
 * is inside it at a time, or as many as {@link #permits} or {@link #mode} allow. If the lock cannot
 * be had, the method does not run.
 *
 * <p>The lock is taken after {@code @Async} and method security, and before {@code @Transactional}.
 * It is re-entrant for the thread that runs the method. A returned {@code CompletionStage} keeps it
 * until it completes. A publisher or a Kotlin {@code suspend} function takes it on each
 * subscription.
 *
 * <p>On a {@code @Scheduled} method, each due run happens on one node and the others skip it.
 *
 * <p>An annotation that could not take effect, such as one on a private method or on a method that
 * its own bean calls through {@code this}, stops start-up. With AspectJ weaving, by {@code
 * -javaagent:aspectjweaver.jar} or at compile time, such methods are locked too.
 *
 * <p>Durations are written as {@code "5"} (seconds), {@code "500ms"}, {@code "PT1M"} or {@code
 * "${property}"}.
 */
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Documented
public @interface MysqlNamedLock {

  /**
   * The names to lock, all or none. {@code ${property}} is resolved at start-up and {@code
   * #{#argument}} on each call. A collection or array gives one lock per element.
   */
  String[] value();

  /**
   * How many holders the lock can have at a time in the whole cluster, from 1 to 256. Every use of
   * the name must give the same number.
   */
  String permits() default "1";

  /**
   * {@code READ} and {@code WRITE} make it a lock for many readers or one writer. Every use of the
   * name must then give one of the two. A writer may also read, but a reader cannot ask to write.
   */
  LockMode mode() default LockMode.EXCLUSIVE;

  /** How long to wait. Negative waits without limit. The default is {@code namedlock.timeout}. */
  String timeout() default "";

  /** What happens when the wait ends without the lock. */
  OnBusy onBusy() default OnBusy.THROW;

  /** {@code false} leaves out {@code namedlock.prefix}, to share the lock with a script. */
  boolean prefixed() default true;

  /** For {@code @Scheduled}: {@code false} lets every node's timer run it, never two at a time. */
  boolean oncePerRun() default true;

  /** Keeps the lock this long after it was taken, without blocking the caller. */
  String holdAtLeast() default "";

  /** Interrupts a holder that runs longer than this. The lock is held until the method ends. */
  String interruptAfter() default "";

  /** {@code false} lets the method finish after its lock is lost. Commits are still refused. */
  boolean interruptOnLoss() default true;

  /**
   * Accepts rows and entities that were read before the lock was taken, which can lose updates.
   * Left at {@code false}, {@code namedlock.allow-stale-reads} decides.
   */
  boolean allowStaleReads() default false;
}
