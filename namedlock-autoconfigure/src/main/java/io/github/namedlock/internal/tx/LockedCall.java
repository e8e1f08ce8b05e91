package io.github.namedlock.internal.tx;

import io.github.namedlock.HeldLock;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.core.LockScope;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.tables.OptionalTables;
import io.github.namedlock.internal.tables.RunAttempt;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One call that has its locks. */
public final class LockedCall implements HeldLock {
  private final LockEngine engine;
  final LockScope scope;
  private final CallerTransactions transactions;
  private final OptionalTables tables;
  private final MethodTransaction method;
  private final long startedAt = System.nanoTime();

  /** Why the writes of a callback, or the mark that a run is done, could not be committed. */
  private volatile @Nullable NamedLockException uncommitted;

  private volatile @Nullable JobCommit jobCommit;
  private volatile boolean reportedLoss;

  final VersionConflicts versionConflicts = new VersionConflicts();

  LockedCall(
      LockEngine engine,
      LockScope scope,
      CallerTransactions transactions,
      OptionalTables tables,
      MethodTransaction method) {
    this.engine = engine;
    this.scope = scope;
    this.transactions = transactions;
    this.tables = tables;
    this.method = method;
  }

  /** Empty once the call has ended in order, as work that it has left running needs no lock. */
  List<LocalHold> holdsInUse() {
    return scope.isClosed() && !reportedLoss ? List.of() : scope.holds();
  }

  @Override
  public String name() {
    return scope.name();
  }

  @Override
  public boolean isHeld() {
    return !scope.isClosed() && scope.firstLost() == null;
  }

  @Override
  public void assertHeld() {
    if (scope.isClosed()) {
      throw new IllegalStateException("Lock " + Names.quote(name()) + " has been closed");
    }
    scope.holds().forEach(LockedCall::assertNotLost);
  }

  @Override
  public long token() {
    return Tokens.of(scope.holds(), tables, this::assertHeld);
  }

  static void assertNotLost(LocalHold hold) {
    if (hold.isLost()) {
      throw hold.lostException("Stop this work: another node may have the lock now.");
    }
  }

  /** Reads the lease clock one last time, because the JVM can pause between grant and start. */
  void checkBeforeStart() {
    LocalHold lost = scope.firstLost();
    if (lost == null && scope.hasEnded()) {
      throw new NamedLockUnavailableException(
          "Lock "
              + Names.quote(name())
              + " was given up before the work could start, so it did not run.",
          null,
          name());
    }
    if (lost != null) {
      throw new NamedLockUnavailableException(
          "Lock "
              + lost.name()
              + " was lost before the work could start, so it did not run: "
              + lost.lossReason()
              + ".",
          null,
          lost.name().onServer());
    }
  }

  /** Makes the current thread the owner, just before it starts the work. */
  public void attach() {
    engine.attach(scope);
    checkBeforeStart();
  }

  /**
   * Starts a job's attempt, which the call then marks done before it releases its locks. Called on
   * the thread that is about to do the work.
   *
   * @return null if the work is to be done, else why not
   */
  public @Nullable RunOutcome start(RunAttempt attempt) {
    JobCommit expected = transactions.expectJobCommit(attempt, method, scope);
    List<LocalHold> holds = scope.holds();
    RunOutcome obstacle =
        attempt.start(holds.isEmpty() ? null : holds.get(0).serverLock().name().onServer());
    if (obstacle == null) {
      jobCommit = expected;
      checkBeforeStart();
    }
    return obstacle;
  }

  private void markJobDone(@Nullable Throwable failure) {
    JobCommit own = jobCommit;
    try {
      if (own != null) {
        own.beforeRelease(failure == null && uncommitted == null && isHeld());
      }
    } catch (NamedLockException unrecorded) {
      uncommitted = (NamedLockException) add(uncommitted, unrecorded);
    }
  }

  /** The current thread stops owning the locks, as the work goes on elsewhere. */
  public void detach() {
    uncommitted = transactions.commitCallbackWrites(scope);
    scope.detach();
    Jpa.bypassCachesIf(engine::holdsAny);
  }

  /** Sets what stands in for an interrupt while no thread owns the locks. */
  public void onAbort(Consumer<NamedLockException> handler) {
    scope.onAbort(handler);
  }

  @Override
  public void close() {
    exit(null);
  }

  /**
   * Releases the locks and waits for the server to confirm it.
   *
   * @param failure what the work threw, which other trouble is added to and never replaces
   * @throws NamedLockException if there is no such failure, and a lock was lost or the work's
   *     writes could not be committed
   */
  public void exit(@Nullable Throwable failure) {
    if (scope.isClosed()) {
      return;
    }
    boolean committed;
    try {
      // Reporting a loss that came after the work was committed would have it done twice.
      committed = failure == null && transactions.endedWithOwnCommit(method, startedAt);
      transactions.keepLocks(scope);
      uncommitted = transactions.commitCallbackWrites(scope);
      markJobDone(failure);
    } finally {
      scope.close(true);
      scope.awaitReleases();
    }
    Jpa.bypassCachesIf(engine::holdsAny);
    Throwable ending = ending(failure, committed ? null : scope.loss());
    if (failure == null && ending != null) {
      throw (NamedLockException) ending.fillInStackTrace();
    }
  }

  /**
   * Releases the locks without blocking.
   *
   * @return completes on a thread that must not be blocked: with the error to end in, or null
   */
  public CompletableFuture<@Nullable Throwable> exitLater(@Nullable Throwable failure) {
    return jobCommit == null
        ? releaseLater(failure)
        : CompletableFuture.runAsync(() -> markJobDone(failure), engine.threads())
            .<@Nullable Throwable>handle((marked, error) -> failure != null ? failure : error)
            .thenCompose(this::releaseLater);
  }

  private CompletableFuture<@Nullable Throwable> releaseLater(@Nullable Throwable failure) {
    boolean first = !scope.isClosed();
    scope.close(false);
    return scope.releases().thenApply(done -> ending(failure, first ? scope.loss() : null));
  }

  /** After the exit, whether it ended in a loss or added one to the work's own failure. */
  public boolean reportedLoss() {
    return reportedLoss;
  }

  /** What the call ends in: the first thing that went wrong, with the later ones suppressed. */
  private @Nullable Throwable ending(
      @Nullable Throwable failure, @Nullable NamedLockLostException lost) {
    if (failure != null) {
      versionConflicts.explain(failure);
    }
    if (lost != null) {
      reportedLoss = true;
    }
    return add(add(failure, failure instanceof NamedLockLostException ? null : lost), uncommitted);
  }

  private static @Nullable Throwable add(@Nullable Throwable first, @Nullable Throwable later) {
    if (first != null && later != null) {
      first.addSuppressed(later);
    }
    return first != null ? first : later;
  }
}
